"""`mission attach`: relay this terminal to the program that the engine runs in a node's copy."""

import os
from argparse import ArgumentParser, Namespace

from mission_es.cli import options, terminal
from mission_es.client.session import mission_path
from mission_es.domain.refusal import Refusal
from mission_es.processes.terminal_relay import relayed_terminal


def attach_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--shell", action="store_true", help="open a shell, and not the agent")
    options.common(parser, "a node, or a mission for its root")


def attach(arguments: Namespace) -> None:
    session = options.session(arguments)
    if session.remote:
        raise Refusal("no-authority", "Only the operator can attach, on the server itself.")
    if arguments.json:
        raise Refusal("bad-input", "`mission attach` needs a terminal, and prints no JSON.")
    id = session.read("node", id=arguments.id)["id"]
    with relayed_terminal() as path:
        session.supply_environment(id)
        body = {
            "terminal": path,
            "shell": os.environ.get("SHELL", "/bin/sh"),
            "shell_only": arguments.shell,
            "term": os.environ.get("TERM", "dumb"),
        }
        terminal.print_err(f"Pausing node {id}…")
        session.ensure_engine().call("POST", mission_path(id, "/attach"), body, timeout_s=None)
    mission = session.read("show", id=id)
    if mission["paused"]:
        terminal.print_err(f"The work is saved. The mission is paused: {mission['paused']}")
    elif mission["status"] == "failed":
        terminal.print_err(f"The mission has ended meanwhile; see `mission why {mission['id']}`.")
    else:
        terminal.print_err("The work is saved, and the mission goes on.")
