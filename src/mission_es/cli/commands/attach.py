"""`mission attach`: relay this terminal to the program that the engine runs in a node's copy."""

import fcntl
import os
import select
import signal
import sys
import termios
import threading
import tty
from argparse import ArgumentParser, Namespace
from concurrent.futures import Future
from contextlib import suppress

from mission_es.cli import options, terminal
from mission_es.client.session import mission_path
from mission_es.domain.refusal import Refusal

POLL_S = 0.05


def attach_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--shell", action="store_true", help="open a shell, and not the agent")
    options.common(parser, "a node, or a mission for its root")


def attach(arguments: Namespace) -> None:
    session = options.session(arguments)
    if session.remote:
        raise Refusal("no-authority", "Only the operator can attach, on the server itself.")
    if arguments.json or not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise Refusal("bad-input", "`mission attach` needs a terminal, and prints no JSON.")
    id = session.read("node", id=arguments.id)["id"]
    session.supply_environment(id)
    engine, (primary, secondary) = session.ensure_engine(), os.openpty()
    body = {
        "terminal": os.ttyname(secondary),
        "shell": os.environ.get("SHELL", "/bin/sh"),
        "shell_only": arguments.shell,
        "term": os.environ.get("TERM", "dumb"),
    }
    over: Future[object] = Future()

    def call() -> None:
        try:
            over.set_result(engine.call("POST", mission_path(id, "/attach"), body, timeout_s=None))
        except Exception as error:
            over.set_exception(error)

    terminal.print_err(f"Pausing node {id}…")
    threading.Thread(target=call, daemon=True).start()
    _relay(primary, over)
    over.result()
    terminal.print_err("The work is saved, and the mission goes on.")


def _relay(primary: int, over: Future[object]) -> None:
    def copy_size(*_: object) -> None:
        fcntl.ioctl(primary, termios.TIOCSWINSZ, fcntl.ioctl(0, termios.TIOCGWINSZ, bytes(8)))

    copy_size()
    signal.signal(signal.SIGWINCH, copy_size)
    before, typed, is_open = termios.tcgetattr(0), b"", False
    os.set_blocking(primary, False)  # a program that reads nothing must not stop its own output
    try:
        while True:
            was_over = over.done()
            inputs = [primary, 0] if is_open else [primary]
            readable, writable, _ = select.select(inputs, [primary] if typed else [], [], POLL_S)
            if primary in readable:
                if not is_open:  # until now, Ctrl-C ends the wait
                    tty.setraw(0, termios.TCSANOW)
                    is_open = True
                if not _show(primary):
                    return
            elif was_over:
                return
            if 0 in readable:
                if not (keys := os.read(0, 4_096)):
                    raise KeyboardInterrupt
                typed += keys
            if writable:
                with suppress(BlockingIOError):
                    typed = typed[os.write(primary, typed) :]
    finally:
        termios.tcsetattr(0, termios.TCSAFLUSH, before)


def _show(primary: int) -> bool:
    """False once the other end has hung up."""
    try:
        output = os.read(primary, 65_536)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    sys.stdout.buffer.write(output)
    sys.stdout.buffer.flush()
    return bool(output)
