"""`mission replay`: an exported incident as it was, under other settings, or as a test."""

import textwrap
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mission_es.cli import DONE, FAILED, options, terminal
from mission_es.domain.quantities import format_duration
from mission_es.domain.refusal import Refusal

View = dict[str, Any]

_ROWS = {
    "status": "Status",
    "total_ms": "Ended after",
    "attempts": "Attempts",
    "worker_ms": "Workers' time",
    "trouble_told_ms": "Told of trouble after",
    "paused_ms": "Paused itself after",
    "cost": "Cost",
}


def replay_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="what `mission export` wrote, or -")
    options.at(parser)
    parser.add_argument("--node", metavar="ID", help="the node to mark, explain or prompt")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--why", action="store_true", help="explain, as `mission why` does")
    add("--prompt", nargs="?", const=0, type=options.count, metavar="N", help="an attempt's prompt")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="what if: another setting")
    add("--verify", action="store_true", help="whether the engine makes the same decisions again")
    add("--test", type=Path, metavar="OUT.py", help="write a pytest file, and the incident by it")


def replay(arguments: Namespace) -> int:
    from mission_es.audit.export.replay import load

    settings = options.overrides(arguments)
    is_what_if = settings or arguments.verify
    if (is_what_if or arguments.test) and (arguments.at or arguments.node):
        raise Refusal("bad-input", "--set, --verify and --test take no --at and no --node.")
    incident = load(arguments.file)
    if arguments.test:
        from mission_es.audit.export import redaction
        from mission_es.testing.generate import write_test

        copy = write_test(incident, arguments.test)
        terminal.print_err(
            f"Wrote {arguments.test} and {copy}. Its last test runs the worker that it names, and "
            f"fails until that is fixed. Read it, then: pytest {arguments.test}"
        )
        if incident.redacted:
            terminal.print_err(redaction.LIMITS)
        if arguments.json:
            terminal.print_json({"test": str(arguments.test), "incident": str(copy)})
    elif is_what_if:
        from mission_es.simulation.what_if import what_if

        view = what_if(incident, settings).view()
        if arguments.json:
            terminal.print_json(view)
        else:
            print(terminal.safe("\n".join(_report(view, settings))))
        return FAILED if arguments.verify and not view["reproduced"] else DONE
    else:
        from mission_es.cli.replay_output import print_replay

        print_replay(
            incident, arguments.at, arguments.node, arguments.why, arguments.json, arguments.prompt
        )
    return DONE


def _report(view: View, settings: dict[str, object]) -> Iterator[str]:
    if view["reproduced"]:
        count = view["decisions"]
        them = "its one decision is" if count == 1 else f"all {count} decisions are"
        yield f"With the recorded settings, {them} made again."
    else:
        yield "Even with the recorded settings, a decision differs from the recording:"
        yield from _difference(view["unreproduced"])
    if not settings:
        yield from map(_wrapped, view["caveats"])
        return
    changed = ", ".join(f"{name}={value}" for name, value in settings.items())
    yield ""
    if not view["difference"]:
        yield f"With {changed}, no decision differs."
        yield from _conclusion(view) if view["runs_out"] else ()
    else:
        yield f"With {changed}, the first decision that differs:"
        yield from _difference(view["difference"])
        yield ""
        yield from _table(view)
        yield ""
        yield from _conclusion(view)
    for caveat in view["caveats"]:
        yield _wrapped(caveat)


def _difference(difference: View) -> Iterator[str]:
    for name, decision in difference.items():
        words = (
            f"after {format_duration(decision['after_ms'])}, {decision['text']}"
            if decision
            else "no such decision."
        )
        yield _wrapped(words, f"  {name}  ")


def _table(view: View) -> Iterator[str]:
    yield f"  {'':<24}{'recorded':<14}replayed{', so far' if view['runs_out'] else ''}"
    for key, label in _ROWS.items():
        before, after = view["recorded"][key], view["replayed"][key]
        if (before, after) != (None, None):
            yield f"  {label:<24}{_cell(key, before):<14}{_cell(key, after)}"


def _cell(key: str, value: Any) -> str:
    if value is None:
        return "-"
    if key == "cost":
        return f"${value:.2f}"
    return format_duration(value) if key.endswith("_ms") else str(value)


def _conclusion(view: View) -> Iterator[str]:
    if end := view["runs_out"]:
        yield _wrapped(
            f"The recording runs out after {format_duration(end['after_ms'])}. {end['text']}"
        )
    elif saved_ms := view["saved_ms"]:
        ends = "ends" if view["replayed"]["status"] == "done" else "fails"
        yield f"It {ends} {format_duration(abs(saved_ms))} {'sooner' if saved_ms > 0 else 'later'}."
    yield "This assumes that each attempt does what it did in the recording, whenever it starts."


def _wrapped(text: str, opening: str = "") -> str:
    return textwrap.fill(text, 100, initial_indent=opening, subsequent_indent=" " * len(opening))
