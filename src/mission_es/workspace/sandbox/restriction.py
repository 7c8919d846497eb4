"""Confine this process where there are no mounts: by Landlock on Linux, by Seatbelt on macOS.

The nono library does that. On Linux, two ways out that it leaves open are closed here.
"""

import ctypes
import errno
import os
import struct
import sys
import types
from collections.abc import Mapping, Sequence

# These two are not used here, and take longer to import than all the rest of the start.
for _name in ("nono_py.audit", "nono_py.limited"):
    sys.modules.setdefault(_name, types.ModuleType(_name))
import nono_py  # noqa: E402

_PR_SET_SECCOMP, _PR_CAPBSET_DROP, _SECCOMP_MODE_FILTER = 22, 24, 2
_AF_UNIX = 1
_SOCKET_CALL = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198)}
"""For each kind of machine: how seccomp names it, and the number of the system call `socket`."""
_X32_CALLS = 0x40000000


def apply(paths: Mapping[str, bool], ports: Sequence[int]) -> None:
    """From now on, reach only `paths` (true for those that may be written) and these TCP ports."""
    allowed = nono_py.CapabilitySet()
    for path, writable in paths.items():
        mode = nono_py.AccessMode.READ_WRITE if writable else nono_py.AccessMode.READ
        if os.path.exists(path):
            (allowed.allow_path if os.path.isdir(path) else allowed.allow_file)(path, mode)
    allowed.block_network()
    for port in ports:
        allowed.allow_localhost_port(port)
    if sys.platform != "linux":
        allowed.allow_localhost_port(0)  # there it means any local port, which tests need
        nono_py.apply(allowed)
        return
    allowed.allow_bind_port(0)
    nono_py.apply_seccomp(allowed)
    _drop_capabilities()
    _refuse_unix_sockets()


def _drop_capabilities() -> None:
    """With them, root could read the environment of every other process."""
    library = ctypes.CDLL(None)
    for capability in range(64):
        library.prctl(_PR_CAPBSET_DROP, capability, 0, 0, 0)


def _refuse_unix_sockets() -> None:
    """Landlock lets a process connect to any socket file, such as Docker's or the SSH agent's."""
    architecture, socket_call = _SOCKET_CALL[os.uname().machine]
    load, if_equal, if_at_least, answer = 0x20, 0x15, 0x35, 0x06
    allow, refuse = 0x7FFF0000, 0x00050000 | errno.EACCES
    # Each is an operation, the instructions to skip if true and if false, and an operand.
    program = [
        (load, 0, 0, 4),  # the architecture, since another numbers its calls differently
        (if_equal, 0, 5, architecture),
        (load, 0, 0, 0),  # the call's number
        (if_at_least, 3, 0, _X32_CALLS),
        (if_equal, 0, 3, socket_call),
        (load, 0, 0, 16),  # its first argument
        (if_equal, 0, 1, _AF_UNIX),
        (answer, 0, 0, refuse),
        (answer, 0, 0, allow),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    if ctypes.CDLL(None, use_errno=True).prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, header, 0, 0):
        raise OSError(ctypes.get_errno(), "seccomp refused the filter")
