"""Run a command where there is no network but loopback, and no process but its own."""

import fcntl
import os
import socket
import struct
import sys

SIOCSIFFLAGS = 0x8914
IFF_UP = 1


def isolated(command):
    """The command line that runs `command` in new namespaces. Whatever it leaves ends with it."""
    user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
    namespaces = ["--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
    return ["unshare", *user, *namespaces, sys.executable, "-I", __file__, *command]


def _first_process(command):
    """Bring up loopback, then reap orphans as init would until the command ends."""
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    child = os.posix_spawn(command[0], command, os.environ)
    while True:
        ended, status = os.wait()
        if ended == child:
            return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(_first_process(sys.argv[1:]))
