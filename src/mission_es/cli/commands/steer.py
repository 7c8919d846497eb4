"""The subcommands that steer a mission, generated from the table in `domain/commands.py`.

Each of them starts the store's engine if none runs.
"""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from mission_es.cli import REFUSED, batch, options, terminal
from mission_es.domain.commands import BatchCommand, Command, CommandField, Configure
from mission_es.domain.refusal import Refusal

if TYPE_CHECKING:
    from mission_es.client.session import OwnerSession

_PARSERS_BY_METAVAR: dict[str | None, Callable[[str], object]] = {
    "USD": options.dollars,
    "N": options.count,
    "TOKENS": options.tokens,
}


def add_arguments(kind: type[Command], parser: ArgumentParser) -> None:
    options.common(parser, kind.target)
    if issubclass(kind, BatchCommand):
        batch.add_arguments(parser)
    if kind is Configure:
        options.budget(parser)
    for field in _typed_fields(kind):
        _add_field(field, parser)
    if kind.warning:
        parser.add_argument("--yes", action="store_true", help="don't ask first")
    if kind.starts_work:
        parser.add_argument(
            "--wait", action="store_true", help="then follow the mission to its end"
        )


def _typed_fields(kind: type[Command]) -> list[CommandField]:
    """`settings` is `--set`, and `--batch` is added with the further ids."""
    return [field for field in kind.own_fields() if field.name not in ("settings", "batch")]


def _add_field(field: CommandField, parser: ArgumentParser) -> None:
    """A required field is a positional argument, and any other is an option."""
    parameter = field.parameter
    name = field.name if field.required else f"--{field.name.replace('_', '-')}"
    help = parameter.help + ("; - reads standard input" if parameter.free_text else "")
    if field.type is bool:
        parser.add_argument(name, action="store_true", help=help)
        return
    if field.type == list[str] | None:
        parser.add_argument(name, action="append", metavar=parameter.metavar, help=help)
        return
    parser.add_argument(
        name,
        metavar=parameter.metavar or field.name.upper(),
        type=_PARSERS_BY_METAVAR.get(parameter.metavar, str),
        default=None if field.required else field.default,
        help=help,
    )


def execute(kind: type[Command], arguments: Namespace) -> int | None:
    if kind.warning and not arguments.yes:
        _ask_first(kind, arguments)
    values = {field.name: _value(field, arguments) for field in _typed_fields(kind)}
    session, settings = options.session(arguments), options.for_the_mission(arguments)
    if kind is Configure:
        budget = {name: getattr(arguments, name) for name in ("max_cost", "max_tokens", "deadline")}
        values["settings"] = settings | {k: v for k, v in budget.items() if v is not None}
        settings = {}
    if (missions := batch.named(session, arguments)) is not None:
        commands = [kind(mission["id"], **values) for mission in missions]
        return _execute_each(session, commands, settings, arguments)
    command = kind(arguments.id, **values)
    if settings:
        session.execute(
            Configure(session.read("node", id=command.id)["mission"], settings=settings)
        )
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


def _execute_each(
    session: OwnerSession,
    commands: list[Command],
    settings: dict[str, object],
    arguments: Namespace,
) -> int | None:
    """One refusal doesn't stop the rest. In a batch, a mission that has ended is passed over."""
    summaries, status = [], None
    for command in commands:
        try:
            if settings:
                session.execute(Configure(command.id, settings=settings))
            summaries.append(session.execute(command))
            terminal.print_err(command.confirm(command.id))
        except Refusal as refusal:
            terminal.print_err(refusal.message)
            if not (arguments.batch and refusal.code in BatchCommand.passes_over):
                status = REFUSED
    if getattr(arguments, "wait", False) and not status:
        return batch.wait(session, [command.id for command in commands], arguments.json)
    if arguments.json:
        terminal.print_json(summaries)
    return status


def _value(field: CommandField, arguments: Namespace) -> Any:
    value = getattr(arguments, field.name)
    return terminal.text_argument(value) if field.parameter.free_text and value else value


def _ask_first(kind: type[Command], arguments: Namespace) -> None:
    if not sys.stdin.isatty():
        raise Refusal("bad-input", f"{kind.warning} To go ahead, add --yes.")
    terminal.print_err(kind.warning)
    print(
        f"Go ahead and {kind.name} {arguments.id}? (yes/no): ", end="", file=sys.stderr, flush=True
    )
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise Refusal("bad-input", "Nothing was changed.")
