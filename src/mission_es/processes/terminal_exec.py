"""Run a command with a pseudo-terminal as its controlling terminal and its standard streams.

python -I -S terminal_exec.py TERMINAL COMMAND...
"""

import fcntl
import os
import sys
import termios


def main() -> None:
    terminal, *command = sys.argv[1:]
    if child := os.fork():  # the leader of a process group can't start a session
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        sys.exit(128 - status if status < 0 else status)  # a signal, as a shell reports it
    os.setsid()
    descriptor = os.open(terminal, os.O_RDWR)
    fcntl.ioctl(descriptor, termios.TIOCSCTTY, 0)
    for stream in (0, 1, 2):
        os.dup2(descriptor, stream)
    os.execvp(command[0], command)


if __name__ == "__main__":
    main()
