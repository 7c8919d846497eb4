"""`mission export` and `mission import`."""

import io
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path

from mission_es.cli import options, terminal
from mission_es.config.private_files import atomic_write
from mission_es.domain.refusal import Refusal


def export_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help="instead of standard output")
    parser.add_argument("--redact", action="store_true", help="replace all free text and paths")
    options.common(parser, "a mission, or one of its nodes")


def export(arguments: Namespace) -> None:
    lines = options.session(arguments).read_lines(
        "export", id=arguments.id, redact=arguments.redact
    )
    if arguments.redact:
        from mission_es.audit.export import redaction

        terminal.print_err(redaction.LIMITS)
    if arguments.output not in (None, "-"):
        _save(Path(arguments.output), lines)
        terminal.print_err(f"Exported. To look into it: mission replay {arguments.output}")
        if arguments.json:
            terminal.print_json({"file": arguments.output})
    elif sys.stdout.isatty():
        for line in lines:
            print(terminal.safe(line.decode()), end="")
    else:
        sys.stdout.buffer.writelines(lines)


def _save(path: Path, lines: Iterable[bytes]) -> None:
    """Write the export atomically, readable by its user alone. A pipe is written directly."""
    try:
        if path.exists() and not path.is_file():  # such as a pipe
            with path.open("wb") as target:
                return target.writelines(lines)
        with atomic_write(path.resolve()) as draft, draft.open("wb") as target:
            target.writelines(lines)
    except OSError as error:
        raise Refusal("bad-input", f"{path} can't be written: {error.strerror}.") from None


def import_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="an export, or - for standard input")
    options.common(parser)


def import_(arguments: Namespace) -> None:
    from mission_es.audit.export import import_checks, incident, replay

    session = options.session(arguments)
    exported = replay.load(arguments.file)
    import_checks.checked_records(exported)  # refuse a bad file before starting an engine
    exported.context, body = [], io.BytesIO()
    incident.write(body, exported)
    mission = session.call("POST", "/v1/import", body.getvalue())
    id, plan = mission["id"], mission["would_run"]
    state = "paused" if mission["paused"] else mission["status"]
    terminal.print_err(f"Mission {id} is imported, {state}. No worker was started.")
    if plan["commands"] and mission["status"] != "done":
        verb = "resume" if mission["paused"] else "retry"
        terminal.print_err(
            f"`mission {verb} {id}` would run this as you, in {plan['directory']!r}, with prompts "
            "from the file. Do that only if you trust the file:"
        )
        for command in plan["commands"]:
            terminal.print_err("  " + command.replace("\n", "\n    "))
    if exported.redacted:
        terminal.print_err("Its texts and paths are redacted, so it is only good for reading.")
    if arguments.json:
        terminal.print_json(mission)
    else:
        print(id)
