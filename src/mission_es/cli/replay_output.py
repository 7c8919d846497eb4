"""`mission replay` without a what-if: what `show`, `why` and `--prompt` gave, from a file."""

from mission_es.audit.explain import prompt as prompting
from mission_es.audit.export import replay
from mission_es.audit.export.incident import Incident
from mission_es.cli import explanation, terminal
from mission_es.cli.commands.show import print_tree


def print_replay(
    incident: Incident,
    at: str | int | None = None,
    node: str | None = None,
    why: bool = False,
    json: bool = False,
    prompt: int | None = None,
) -> None:
    """`prompt` is the number of an attempt, or 0 for the latest."""
    if prompt is not None:
        history = replay.mission_history(incident, at)
        given = prompting.prompt(history, history.node(node), prompt or None)
        return terminal.print_json(given) if json else terminal.print_result(given["prompt"])
    if why:
        explained = replay.why(incident, at, node)
        if json:
            return terminal.print_json(explained)
        return print(*explanation.lines(explained), sep="\n")
    mission = replay.show(incident, at)
    return terminal.print_json(mission) if json else print_tree(mission, node or "")
