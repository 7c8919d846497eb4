"""Who may use a server: owners and their tokens, and links to the panel."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING
from urllib.parse import quote

from mission_es.cli import options, terminal
from mission_es.domain.quantities import instant
from mission_es.domain.refusal import Refusal
from mission_es.server.owner_api.keys import Key, Keys, Role

if TYPE_CHECKING:
    from mission_es.client.session import OwnerSession


def owners_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    for name, action, argument, summary in (
        ("add", _add, "NAME", "give an owner, new or known, one more token"),
        ("list", _list, None, "list the owners' tokens"),
        ("revoke", _revoke, "NAME|TOKEN_ID", "end an owner's tokens and logins, or one token"),
        ("remove", _remove, "NAME", "end an owner's tokens, and cancel and delete their missions"),
    ):
        command = actions.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        command.set_defaults(action=action)
        if argument:
            command.add_argument("name", metavar=argument)
        if action is _add:
            add = command.add_argument
            add("--read-only", action="store_true", help="the token can change nothing")
            add("--sees-all", action="store_true", help="read-only, over every owner's missions")
        options.common(command)


def owners(arguments: Namespace) -> None:
    session = options.session(arguments)
    if session.remote:
        raise Refusal("bad-setting", "Owners are managed on the server; unset MISSION_SERVER.")
    arguments.action(arguments, session, Keys(session.settings.home))


def _add(arguments: Namespace, session: OwnerSession, keys: Keys) -> None:
    role: Role = "observer" if arguments.sees_all else "reader" if arguments.read_only else "owner"
    secret, key = keys.issue("token", arguments.name, role)
    if arguments.json:
        terminal.print_json(_view(key) | {"token": secret})
        return
    print(secret, flush=True)
    terminal.print_err(
        f"This is token {key.id} of {key.owner} ({role}), for MISSION_OWNER_TOKEN. "
        "It is shown only now."
    )


def _list(arguments: Namespace, session: OwnerSession, keys: Keys) -> None:
    tokens = sorted((key for key in keys.all() if key.kind == "token"), key=lambda key: key.owner)
    if arguments.json:
        terminal.print_json([_view(key) for key in tokens])
    elif not tokens:
        terminal.print_err("There are no owners yet; add one with `mission owners add NAME`.")
    else:
        width = max(len("OWNER"), *(len(key.owner) for key in tokens))
        print(f"{'OWNER':<{width}}  TOKEN ID  ROLE      CREATED")
        for key in tokens:
            created = f"{_view(key)['created_at']!s:.10}{'  revoked' * key.revoked}"
            print(f"{key.owner:<{width}}  {key.id}  {key.role:<8}  {created}")


def _revoke(arguments: Namespace, session: OwnerSession, keys: Keys) -> None:
    found = [key for key in keys.all() if arguments.name in (key.owner, key.id)]
    if not found:  # don't echo the argument: it may be a secret token
        raise Refusal(
            "not-found", "That is no owner's name and no token's id; see `mission owners list`."
        )
    for key in found:
        keys.revoke(key)
    tokens = [key.id for key in found if key.kind == "token"]
    ended = f"Revoked, with their logins: {', '.join(tokens)}." if tokens else "The logins end."
    terminal.print_err(f"{ended} The missions of {found[0].owner} go on.")
    if arguments.json:
        terminal.print_json({"revoked": tokens})


def _remove(arguments: Namespace, session: OwnerSession, keys: Keys) -> None:
    removed = session.call("DELETE", f"/v1/owners/{quote(arguments.name, '', errors='replace')}")
    terminal.print_err(
        f"{removed['name']} is removed, and {len(removed['deleted'])} mission(s) of theirs are "
        "deleted. The log keeps the history."
    )
    if arguments.json:
        terminal.print_json(removed)


def _view(key: Key) -> dict[str, object]:
    return {
        "name": key.owner,
        "id": key.id,
        "role": key.role,
        "created_at": instant(round(key.created_at * 1000)),
        "revoked": key.revoked,
    }


def panel_arguments(parser: ArgumentParser) -> None:
    options.common(parser)


def panel(arguments: Namespace) -> None:
    engine = options.session(arguments).running_engine()
    if engine is None:
        raise Refusal("closed", "No engine is running; `mission serve` starts one, with the panel.")
    link = engine.call("POST", "/v1/login/links")
    if arguments.json:
        terminal.print_json(link)
    else:
        terminal.print_result(link["url"])
        terminal.print_err(f"The link works once, within {link['expires_in_s'] // 60} minutes.")
