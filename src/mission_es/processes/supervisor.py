"""The parent of one worker's process tree, which ends that tree when the engine lets go of it.

It runs as a script under `python -I -S`, on the standard library alone. Its one argument is a
socket to the engine, which sends the launch order and then nothing: the socket's closing, by choice
or by death, is the order to stop. The supervisor answers in lines of a word and a number:

    started PID | failed ERRNO,  then  exited STATUS,  then  emptied 0

On Linux the supervisor adopts orphans, so no descendant escapes it. Elsewhere it reaches the top
process's group, and leaves the others to the engine's sweep.
"""

import marshal
import os
import select
import signal
import sys
import time

UMASK = "MISSION_UMASK"
"""The environment variable that carries the tree's umask. As a variable, it reaches the supervisor
by the same route as the rest of the environment, also on another machine.
"""
LINUX = sys.platform == "linux"
SETTLE_S = 0.2  # for what outlives the top process, such as a `tee`, to finish by itself
GRACE_S = 1.5  # between SIGTERM and SIGKILL
KILL_LIMIT_S = 5.0  # another user's process, or one stuck in the kernel, may never go
_PR_SET_CHILD_SUBREAPER = 36
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Supervisor:
    def __init__(self, engine: int) -> None:
        self._engine = engine
        self._top = 0
        self._top_exited = False
        self._signals, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup)
        for number in (signal.SIGCHLD, *_STOP_SIGNALS):
            signal.signal(number, lambda *_: None)

    def run(self, command: list[bytes], environment: dict[bytes, bytes]) -> None:
        try:
            self._top = _spawn(command, environment)
        except OSError as error:
            return self._report("failed", error.errno or 0)
        self._report("started", self._top)
        os.closerange(0, 3)  # close our copies of the standard streams, which the worker has
        self._watch()
        if self._end():
            self._report("emptied", 0)
        return None

    def _watch(self) -> None:
        """Return when the top process has exited, or the supervisor is told to stop."""
        while self._reap() and not self._top_exited:
            ready, _, _ = select.select([self._engine, self._signals], [], [])
            if self._engine in ready or set(os.read(self._signals, 4096)) & set(_STOP_SIGNALS):
                return

    def _end(self) -> bool:
        if self._empties_within(SETTLE_S if self._top_exited else 0):
            return True
        self._signal(signal.SIGTERM, signal.SIGCONT)
        if self._empties_within(GRACE_S):
            return True
        deadline = time.monotonic() + KILL_LIMIT_S
        while time.monotonic() < deadline:  # again and again, for processes that keep forking
            self._signal(signal.SIGKILL)
            if self._empties_within(0.02):
                return True
        return False

    def _empties_within(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while self._reap() or (not LINUX and _send(-self._top, 0)):
            if time.monotonic() >= deadline:
                return False
            if select.select([self._signals], [], [], 0.02)[0]:
                os.read(self._signals, 4096)
        return True

    def _reap(self) -> bool:
        """Collect the children that have exited, and say whether any remain."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._top and not self._top_exited:
                    self._top_exited = True
                    self._report("exited", os.waitstatus_to_exitcode(ended[1]))
        except ChildProcessError:
            return False
        return True

    def _signal(self, *numbers: int) -> None:
        for number in numbers:
            if not LINUX:
                _send(-self._top, number)
                continue
            for pid, born in _descendants():
                if _parent_and_birth(pid)[1] == born:  # else the pid has been reused
                    _send(pid, number)

    def _report(self, word: str, number: int) -> None:
        try:
            os.write(self._engine, f"{word} {number}\n".encode())
        except OSError:
            return  # the engine is dead, and the tree still has to end


def _spawn(command: list[bytes], environment: dict[bytes, bytes]) -> int:
    if LINUX:
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if umask := environment.pop(UMASK.encode(), None):
        os.umask(int(umask))
    os.environb[b"PATH"] = environment.get(b"PATH", os.defpath.encode())
    # The worker gets its own process group, so that its `kill 0` doesn't hit the supervisor.
    # Python ignores SIGPIPE and SIGXFSZ, which the worker would inherit, so they are reset.
    ignored = (signal.SIGPIPE, signal.SIGXFSZ)
    return os.posix_spawnp(
        command[0], command, environment, setpgroup=0, setsigdef=ignored, setsigmask=()
    )


def _send(pid: int, number: int) -> bool:
    try:
        os.kill(pid, number)
    except OSError:
        return False
    return True


def _parent_and_birth(pid: int) -> tuple[int, int]:
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat:
            fields = stat.read().rpartition(b")")[2].split()
        return int(fields[1]), int(fields[19])
    except (OSError, IndexError):
        return 0, 0


def _descendants() -> list[tuple[int, int]]:
    """The pid and start time of each process below this one, parents first."""
    children: dict[int, list[tuple[int, int]]] = {}
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        parent, born = _parent_and_birth(pid)
        children.setdefault(parent, []).append((pid, born))
    found = children.pop(os.getpid(), [])
    for pid, _ in found:
        found += children.pop(pid, [])
    return found


def main() -> None:
    # select() takes low descriptors only, and a busy engine passes a high one.
    engine = os.dup(int(sys.argv[1]))
    os.close(int(sys.argv[1]))
    try:
        with open(engine, "rb", closefd=False) as order:
            command, environment = marshal.load(order)
    except (EOFError, OSError):
        return  # the engine closed the socket before it sent a command
    Supervisor(engine).run(command, environment)


if __name__ == "__main__":
    main()
    os._exit(0)
