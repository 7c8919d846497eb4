"""The `mission` command. Only the module of the command that was typed is imported."""

import argparse
import os
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import NoReturn

from mission_es.domain.commands import COMMANDS as OWNER_COMMANDS
from mission_es.domain.refusal import Refusal

DONE, FAILED, REFUSED, WAITING = 0, 1, 2, 3

# Each command is a function in its module, with a function `NAME_arguments` beside it.
# Those in `steer` are the exception: they are generated from the table of the owner's commands.
COMMANDS = {
    "run": ("run", "give a goal to a worker, and follow it to its end"),
    "wait": ("run", "follow a mission to its end"),
    "list": ("show", "list missions"),
    "show": ("show", "show a mission's tree, and why each node waits"),
    "why": ("why", "explain why a mission failed or waits, and what to do"),
    "result": ("show", "print a result whole"),
    "diff": ("diff", "print what a mission or a node changed"),
    "log": ("history", "print a mission's events"),
    "transcript": ("history", "print what a node's workers said and did"),
    **{name: ("steer", kind.summary) for name, kind in OWNER_COMMANDS.items()},
    "attach": ("attach", "take over a node in its agent's own interface, or in a shell"),
    "land": ("land", "check a mission's work on your branch and merge it, or open a pull request"),
    "clean": ("land", "remove the refs and files of missions whose work is merged"),
    "export": ("export_import", "write a mission and what it waited on to one file"),
    "import": ("export_import", "take an exported mission into this store"),
    "replay": ("replay", "look into an export, play it under other settings, or make it a test"),
    "stats": ("stats", "print throughput, failures, waits and cost, or an SQL view"),
    "db": ("db", "upgrade, rebuild or verify the store"),
    "serve": ("serve", "run the engine with its HTTP API and panel"),
    "panel": ("owners", "print a one-time link that logs in to the panel"),
    "owners": ("owners", "add, list, revoke or remove those who may use a server"),
    "stop": ("serve", "end the engine of this store, losing nothing"),
    "mcp": ("mcp", "give your own agent the owner's tools, over stdio"),
    "doctor": ("doctor", "check the store, the machine and the agents"),
    "secret": ("secret", "print the secret that signs webhooks"),
    "task": ("task", "for command workers: read the task, and end the round"),
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refusal("bad-input", f"{message[:1].upper()}{message[1:]}; see `{self.prog} --help`.")


def main(argv: list[str] | None = None) -> int:
    from mission_es import gc_tuning
    from mission_es.cli import terminal

    gc_tuning.relax()
    words = sys.argv[1:] if argv is None else argv
    terminal.prepare()
    try:
        status = _dispatch(words)
        sys.stdout.flush()
        return status
    except Refusal as refusal:
        terminal.print_err(refusal.message)
        if "--json" in words:
            terminal.print_json({"code": refusal.code, "detail": refusal.message})
        return REFUSED
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as in `mission log ID | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        terminal.print_err(f"{error.filename or 'Input or output failed'}: {error.strerror}.")
        return REFUSED


def _dispatch(words: list[str]) -> int:
    if words[:1] == ["--version"]:
        from importlib.metadata import version

        print("mission-es", version("mission-es"))
        return DONE
    if words[:1] == ["--json"]:
        words = [*words[1:], "--json"]
    if not words or words[0] in ("-h", "--help", "help"):
        print(_overview())
        return DONE if words else REFUSED
    command, arguments = parse(words)
    from mission_es.cli import options

    options.refuse_ignored(words[0], arguments)
    return command(arguments) or DONE


def parse(
    words: list[str],
) -> tuple[Callable[[argparse.Namespace], int | None], argparse.Namespace]:
    """The command that the first word names, and its arguments."""
    name = words[0]
    if name not in COMMANDS:
        from difflib import get_close_matches

        advice = [f"did you mean `mission {near}`?" for near in get_close_matches(name, COMMANDS)]
        hint = advice[0] if advice else "see `mission --help`."
        raise Refusal("bad-input", f"There is no command {name!r:.40}; {hint}")
    module, summary = COMMANDS[name]
    commands = import_module(f"mission_es.cli.commands.{module}")
    parser = Parser(f"mission {name}", description=f"{summary[0].upper()}{summary[1:]}.")
    if kind := OWNER_COMMANDS.get(name):
        commands.add_arguments(kind, parser)
        return partial(commands.execute, kind), parser.parse_args(words[1:])
    getattr(commands, f"{name}_arguments")(parser)
    command = getattr(commands, f"{name}_", None) or getattr(commands, name)
    return command, parser.parse_args(words[1:])


def _overview() -> str:
    listed = "\n".join(f"  {name:<12}{summary}" for name, (_, summary) in COMMANDS.items())
    return (
        "usage: mission COMMAND [options]\n\n"
        "Keeps coding agents, commands and functions working on a goal, and records why.\n\n"
        f"{listed}\n\n"
        'Try: mission run "add type hints to utils/" --agent claude\n'
        "`mission COMMAND --help` has each command's options."
    )
