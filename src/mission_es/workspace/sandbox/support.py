"""Which kind of sandbox this machine can give. It is found out by trying, not from versions."""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from mission_es.workspace.files import delete
from mission_es.workspace.mounts import MountSupport

_PROBE_LIMIT_S = 20
_TRY_RESTRICTION = "from mission_es.workspace.sandbox.restriction import apply; apply({}, [])"


def mounts(home: Path) -> MountSupport:
    return _mounts(shutil.which("bwrap") if sys.platform == "linux" else None, home)


def problem(home: Path) -> str | None:
    """Why no sandbox can be had, and the fix."""
    found = mounts(home)
    if found.bubblewrap or _can_restrict(sys.executable):
        return None
    fix = f"{found.fix}, or " if found.fix else ""
    return f"This machine can give no sandbox; {fix}use --no-sandbox to be asked first instead."


def description(home: Path) -> str:
    """The kind of sandbox that a mission gets, where there is no `problem`."""
    found = mounts(home)
    if found.bubblewrap:
        return "bubblewrap" if found.overlays else "bubblewrap, which has to copy dependencies"
    if found.fix:
        return f"Landlock, with no private network; for a better one, {found.fix}"
    return "Seatbelt, with no private network"


def _mounts(program: str | None, home: Path) -> MountSupport:
    if program is None:
        install = "install bubblewrap (`sudo apt install bubblewrap`)"
        return MountSupport(fix=install if sys.platform == "linux" else "")
    return _try_bubblewrap(program, home)


@cache
def _try_bubblewrap(program: str, home: Path) -> MountSupport:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    place = tempfile.mkdtemp(dir=home, prefix=".probe-")
    lower, upper, work = layers = [f"{place}/{name}" for name in ("lower", "upper", "work")]
    plain = [program, "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"]
    try:
        for layer in layers:
            os.mkdir(layer)
        if _runs([*plain, "--overlay-src", lower, "--overlay", upper, work, lower, "true"]):
            return MountSupport(program, overlays=True)
        if _runs([*plain, "true"]):
            return MountSupport(program)
    finally:
        delete(Path(place))
    if Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns").exists():
        return MountSupport(fix=f"give {program} an AppArmor profile that allows `userns`")
    return MountSupport(fix="let bubblewrap make user namespaces (in Docker, with --privileged)")


@cache
def _can_restrict(python: str) -> bool:
    return _runs([python, "-P", "-c", _TRY_RESTRICTION])


def _runs(command: list[str]) -> bool:
    try:
        ended = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_LIMIT_S
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return ended.returncode == 0
