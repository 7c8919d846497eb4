"""The subcommands that steer a mission, generated from the table in `domain/commands.py`.

Each of them starts the store's engine if none runs.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any

from mission_es.cli import options, terminal
from mission_es.domain.commands import Command, CommandField
from mission_es.domain.refusal import Refusal

_PARSERS_BY_METAVAR: dict[str | None, Callable[[str], object]] = {
    "USD": options.dollars,
    "N": options.count,
    "TOKENS": options.tokens,
}


def add_arguments(kind: type[Command], parser: ArgumentParser) -> None:
    options.common(parser, kind.target)
    for field in kind.own_fields():
        _add_field(field, parser)
    if kind.starts_work:
        parser.add_argument(
            "--wait", action="store_true", help="then follow the mission to its end"
        )


def _add_field(field: CommandField, parser: ArgumentParser) -> None:
    """A required field is a positional argument, and any other is an option."""
    parameter = field.parameter
    name = field.name if field.required else f"--{field.name.replace('_', '-')}"
    help = parameter.help + ("; - reads standard input" if parameter.free_text else "")
    if field.type is bool:
        parser.add_argument(name, action="store_true", help=help)
        return
    parser.add_argument(
        name,
        metavar=parameter.metavar or field.name.upper(),
        type=_PARSERS_BY_METAVAR.get(parameter.metavar, str),
        default=None if field.required else field.default,
        help=help,
    )


def execute(kind: type[Command], arguments: Namespace) -> int | None:
    command = kind(arguments.id, **{f.name: _value(f, arguments) for f in kind.own_fields()})
    session = options.session(arguments)
    unread_result = {}
    try:
        mission = session.execute(command)
    except Refusal as refusal:
        if refusal.code != "unread-result":
            raise
        # Print the result, which marks it as read, and try again.
        unread_result = dict(session.result(command.id))
        if not arguments.json:
            terminal.print_result(str(unread_result["result"]))
        mission = session.execute(command)
    if kind.starts_work and arguments.wait:
        from mission_es.cli.follow import follow

        return follow(session, mission["id"], arguments.json)
    hint = kind.hint.format(id=mission["id"])
    terminal.print_err(f"{command.confirm(mission['id'])} {hint}".rstrip())
    if arguments.json:
        terminal.print_json({**mission, **unread_result})
    return None


def _value(field: CommandField, arguments: Namespace) -> Any:
    value = getattr(arguments, field.name)
    return terminal.text_argument(value) if field.parameter.free_text and value else value
