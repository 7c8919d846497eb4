"""Relaying this process's terminal to a new pseudo-terminal, which another program may open."""

import fcntl
import os
import select
import sys
import termios
import threading
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from mission_es.domain.refusal import Refusal

POLL_S = 0.05


@contextmanager
def relayed_terminal() -> Iterator[str]:
    """The pseudo-terminal's path. It hangs up when the block ends, or the real terminal does."""
    if not (os.isatty(0) and os.isatty(1)):
        raise Refusal("bad-input", "Attaching needs a terminal as standard input and output.")
    primary, secondary = os.openpty()
    path, over = os.ttyname(secondary), threading.Event()
    relay = threading.Thread(target=_run, args=(primary, over), daemon=True)
    relay.start()
    try:
        yield path
    finally:
        over.set()
        relay.join()
        os.close(secondary)


def _run(primary: int, over: threading.Event) -> None:
    try:
        with suppress(OSError, termios.error):  # either end has hung up
            before = termios.tcgetattr(0)
            try:
                _relay(primary, over)
            finally:
                termios.tcsetattr(0, termios.TCSAFLUSH, before)
    finally:
        os.close(primary)


def _relay(primary: int, over: threading.Event) -> None:
    typed, is_open = b"", False
    os.set_blocking(primary, False)  # a program that reads nothing must not stop its own output
    while True:
        # Polled, since only the main thread could handle SIGWINCH. The same size signals nothing.
        fcntl.ioctl(primary, termios.TIOCSWINSZ, fcntl.ioctl(0, termios.TIOCGWINSZ, bytes(8)))
        was_over = over.is_set()
        inputs = [primary, 0] if is_open else [primary]
        readable, writable, _ = select.select(inputs, [primary] if typed else [], [], POLL_S)
        if primary in readable:
            if not is_open:  # until now, Ctrl-C ends the wait
                tty.setraw(0, termios.TCSANOW)
                is_open = True
            with suppress(BlockingIOError):
                if not (output := os.read(primary, 65_536)):
                    return
                sys.stdout.buffer.write(output)
                sys.stdout.buffer.flush()
        elif was_over:
            return
        if 0 in readable:
            if not (keys := os.read(0, 4_096)):
                return
            typed += keys
        if writable:
            with suppress(BlockingIOError):
                typed = typed[os.write(primary, typed) :]
