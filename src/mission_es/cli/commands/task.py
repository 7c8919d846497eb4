"""A command worker's calls to its engine."""

from argparse import ArgumentParser, Namespace

from mission_es.cli import terminal

_TEXTS = {
    "note": ("analysis", "write down your analysis; needed before decomposing"),
    "submit": ("result", "end the round with a result"),
    "give-up": ("reason", "fail the node, with a reason that its parent reads"),
    "ask": ("question", "end the round with a question for the owner"),
    "request-access": ("entry", "ask the owner for fetch:HOST, read:/PATH or edit:/PATH"),
}


def task_arguments(parser: ArgumentParser) -> None:
    calls = parser.add_subparsers(dest="call", required=True, metavar="CALL")
    show = calls.add_parser("show", help="print the task, or another node, as JSON")
    show.add_argument("id", metavar="ID", nargs="?")
    decompose = calls.add_parser("decompose", help="end the round by splitting it into children")
    decompose.add_argument("file", metavar="FILE", help="a JSON array of children, or -")
    for name, (_, summary) in _TEXTS.items():
        call = calls.add_parser(name, help=summary)
        call.add_argument("text", metavar="TEXT", help="the text, or - for standard input")
        if name == "ask":
            call.add_argument("--assume", required=True, help="what holds if nobody answers")
        elif name == "request-access":
            call.add_argument("--reason", required=True, help="why the work needs it")
    for call in calls.choices.values():
        call.add_argument("--json", action="store_true", help="print the engine's answer")


def task(arguments: Namespace) -> None:
    from mission_es.task_client import TaskClient

    engine = TaskClient.from_environment()
    if arguments.call == "show":
        return terminal.print_json(engine.read(arguments.id) if arguments.id else engine.task())
    if arguments.call == "decompose":
        return terminal.print_json(engine.decompose(terminal.read_file(arguments.file)))
    body = {_TEXTS[arguments.call][0]: terminal.text_argument(arguments.text)}
    if arguments.call == "ask":
        body["assumption"] = arguments.assume
    elif arguments.call == "request-access":
        body["reason"], arguments.json = arguments.reason, True  # it may be denied at once
    answer = engine.call("POST", f"/{arguments.call}", body)
    return terminal.print_json(answer) if arguments.json else None
