"""`mission diff`: what a mission or a node changed in the repository."""

import sys
from argparse import ArgumentParser, Namespace

from mission_es.cli import branch_report, options, terminal

_COLOURS = {"+": "green", "-": "red", "@": "cyan", "d": "bold"}


def diff_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--stat", action="store_true", help="only the files and their line counts")
    parser.add_argument("--own", action="store_true", help="for a mission: its root's work alone")
    options.common(parser, "a mission, or one of its nodes")


def diff(arguments: Namespace) -> None:
    session, which = options.session(arguments), {"id": arguments.id, "own": arguments.own}
    changes = session.read("changes", **which)
    if arguments.stat and arguments.json:
        return terminal.print_json(changes)
    most = None if arguments.stat else branch_report.MAX_LISTED
    for line in branch_report.warnings(changes, most) if not arguments.json else ():
        terminal.print_err(line)
    if arguments.stat:
        print(*map(terminal.safe, branch_report.files(changes, None)), sep="\n")
    else:
        patch = b"".join(session.read_lines("diff", **which))
        if arguments.json:
            return terminal.print_json(changes | {"patch": patch.decode(errors="replace")})
        _print(patch)
        if not patch:
            terminal.print_err("No file is changed.")
    for line in branch_report.left_over(changes, most):
        terminal.print_err(line)
    return None


def _print(patch: bytes) -> None:
    if not sys.stdout.isatty():
        sys.stdout.buffer.write(patch)
        return
    for line in terminal.safe(patch.decode(errors="replace")).splitlines():
        print(terminal.styled(line, _COLOURS[line[0]]) if line[:1] in _COLOURS else line)
