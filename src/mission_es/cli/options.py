"""The options that commands share, and the session that they lead to."""

from __future__ import annotations

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from typing import TYPE_CHECKING

from mission_es.cli import terminal
from mission_es.domain.commands import COMMANDS
from mission_es.domain.refusal import Refusal

if TYPE_CHECKING:
    from mission_es.client.session import OwnerSession

_SETTING = "setting_"


def common(parser: ArgumentParser, id: str | None = None) -> None:
    """Add the options that all commands have. `id` is the help for an ID argument, if any."""
    if id:
        parser.add_argument("id", metavar="ID", help=f"{id}; a unique prefix will do")
    parser.add_argument("--json", action="store_true", help="print JSON")
    setting(parser, "database-url", "URL", "a PostgreSQL URL; without one, the embedded store")
    setting(parser, "home", "DIR", "the state directory")
    setting(parser, "server", "URL", "a `mission serve` to use, with MISSION_OWNER_TOKEN")
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="any other setting"
    )


def worker(parser: ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--agent", metavar="NAME", help="claude, opencode, codex, gemini, qwen, or a profile")
    add("--command", metavar="CMD", help="a shell command; it gets the prompt on standard input")
    add("--worker", metavar="MODULE:FUNCTION", help="a Python function")


def capacity(parser: ArgumentParser) -> None:
    setting(parser, "capacity", "CORES", "how much weight runs at once")
    setting(parser, "max-concurrent", "N", "how many workers run at once")


def machine(parser: ArgumentParser) -> None:
    capacity(parser)
    setting(parser, "max-nodes", "N", "how many nodes a mission may have")
    setting(parser, "stale-after", "TIME", "how long a worker may be silent")


def budget(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--max-cost", metavar="USD", type=dollars, help="pause at this cost (25), or none"
    )
    parser.add_argument(
        "--max-tokens", metavar="N", type=tokens, help="pause at this many tokens, or none"
    )
    parser.add_argument("--deadline", metavar="TIME", help="pause after this long, such as 8h")


def at(parser: ArgumentParser) -> None:
    help = "as of a position in the log, or a time: 14:30, '10m ago', 2030-01-31T14:30"
    parser.add_argument("--at", metavar="WHEN", help=help)


def moment(typed: str | None) -> str | None:
    """Convert a typed time to UTC on the client, since a server may be in another time zone."""
    if typed is None:
        return None
    from mission_es.audit.explain import moments

    return moments.portable(typed)


def dollars(text: str) -> float | str:
    return "none" if text == "none" else float(text.strip().removeprefix("$"))


def tokens(text: str) -> int | str:
    return "none" if text == "none" else count(text)


def count(text: str) -> int:
    number = int(text)
    if number < 1:
        raise ValueError(text)
    return number


def setting(parser: ArgumentParser, flag: str, metavar: str, help: str) -> None:
    name = _SETTING + flag.replace("-", "_")
    parser.add_argument(f"--{flag}", dest=name, metavar=metavar, help=help)


def overrides(arguments: Namespace) -> dict[str, object]:
    """The settings that were given as flags."""
    given: dict[str, object] = {}
    for pair in arguments.set:
        name, equals, value = pair.partition("=")
        if not equals:
            raise Refusal("bad-setting", f"--set takes KEY=VALUE, not {pair!r:.60}.")
        given[name.strip().replace("-", "_")] = value
    flags = ((name, value) for name, value in vars(arguments).items() if value is not None)
    return given | {n.removeprefix(_SETTING): v for n, v in flags if n.startswith(_SETTING)}


def session(arguments: Namespace) -> OwnerSession:
    from mission_es.client.session import OwnerSession
    from mission_es.config import settings

    return OwnerSession(settings.load(overrides(arguments)), terminal.print_err)


IDLE_ENGINE_EXITS_S = 3
_OF_NEW_MISSIONS = {"run", "mcp"}
_TAKE_ANY_SETTING = {"serve", "doctor", "replay"}
_CHANGE_A_MISSION = {"wait", *(name for name, kind in COMMANDS.items() if kind.starts_work)}
_START_AN_ENGINE = {*_OF_NEW_MISSIONS, "wait", "attach", "land", "clean", "import", *COMMANDS}
_OWN_SETTINGS = {"secret": {"webhook_secret"}, "db": {"projections"}, "panel": {"public_urls"}}


def for_the_mission(arguments: Namespace) -> dict[str, object]:
    """Of the settings that were given as flags, those that belong to a mission."""
    from mission_es.config.settings import MissionSettings

    return {k: v for k, v in overrides(arguments).items() if k in MissionSettings.model_fields}


def refuse_ignored(command: str, arguments: Namespace) -> None:
    """Every command has `--set`, but not every setting would have an effect on it."""
    given = overrides(arguments).keys() if hasattr(arguments, "set") else set[str]()
    if command == "serve" and "server" in given:
        raise Refusal("bad-setting", "`mission serve` is the server; leave out --server.")
    if command == "doctor" and (unused := _unexamined(given)):
        raise Refusal("bad-setting", f"`mission doctor` has no use for {min(unused)}.")
    if not given or command in _TAKE_ANY_SETTING:
        return
    from mission_es.client.address import STORE_SETTINGS

    current = session(arguments)  # which refuses a setting that is unknown or not valid
    if current.remote and "database_url" in given:
        raise Refusal("bad-setting", "A server has its own store; leave out --database-url.")
    given = given - STORE_SETTINGS - _OWN_SETTINGS.get(command, set())
    of_a_mission = given & for_the_mission(arguments).keys()
    if of_a_mission and command not in _CHANGE_A_MISSION | _OF_NEW_MISSIONS:
        raise Refusal(
            "bad-setting",
            f"`mission {command}` has no use for {min(of_a_mission)}; to change a mission's "
            "settings, use `mission configure`.",
        )
    of_the_engine = given - of_a_mission
    # An engine that a command starts listens on a free port of the loopback.
    if unused := of_the_engine & {"host", "port"} if command in _START_AN_ENGINE else of_the_engine:
        raise Refusal("bad-setting", f"`mission {command}` has no use for {min(unused)}.")
    if current.remote and (theirs := given if command in _OF_NEW_MISSIONS else of_the_engine):
        raise Refusal("no-authority", f"Only the server's operator may set {min(theirs)}.")
    if of_the_engine:
        _require_in_effect(current, of_the_engine)


def _unexamined(names: Iterable[str]) -> set[str]:
    """The limits and the budget of a mission, which say nothing about the machine."""
    from mission_es.domain.values import Budget, Limits

    limits = {name.removesuffix("_ms") for name in (*Limits.model_fields, *Budget.model_fields)}
    return {*limits, "check", "setup", "protect", "in_place", "guidance"}.intersection(names)


def _require_in_effect(current: OwnerSession, names: set[str]) -> None:
    """An engine reads its own settings only as it starts."""
    from mission_es.client.address import engine_settings

    wanted, give_up_at = engine_settings(current.settings), time.monotonic() + IDLE_ENGINE_EXITS_S
    while (address := current.address.read()) and (
        others := sorted(n for n in names if (address.settings or {}).get(n) != wanted[n])
    ):
        if time.monotonic() > give_up_at:
            raise Refusal(
                "bad-setting",
                f"The engine is running already, and would ignore this {others[0]}. Leave that "
                "out, or first `mission stop`, which loses nothing.",
            )
        time.sleep(0.05)
