"""Find a program that the tests need, or install Debian's or conda-forge's build of it."""

import fcntl
import glob
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[2] / ".tools"
INSTALL_LIMIT_SECONDS = 900


@contextmanager
def installing() -> Iterator[None]:
    """The lock that every install holds, so that parallel test runs take turns."""
    TOOLS.mkdir(exist_ok=True)
    with (TOOLS / "install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def program(
    name: str,
    *,
    debian: Sequence[str] = (),
    conda: Sequence[str] = (),
    directories: Sequence[str] = (),
    accept: Callable[[Path], bool] = lambda path: True,
) -> Path:
    """The path of a program, installed first if need be.

    `debian` and `conda` are the packages that provide it, `directories` are glob patterns of
    places to look besides PATH, and `accept` can turn a copy down, say for its version:

        program("chromium", debian=["chromium"])
        program("node", conda=["nodejs=24"], accept=is_node_24)
    """
    prefix = TOOLS / name

    def find() -> Path | None:
        places = [str(prefix / "bin"), *os.get_exec_path()]
        for pattern in directories:
            places += sorted(glob.glob(pattern), reverse=True)
        copies = (shutil.which(name, path=place) for place in places)
        return next((Path(copy) for copy in copies if copy and accept(Path(copy))), None)

    with installing():
        if found := find():
            return found
        failures = []
        for commands in _ways_to_install(debian, conda, prefix):
            failures.append(_run(commands))
            if found := find():
                return found
    raise RuntimeError(
        f"The tests need {name}, and it could not be installed: install it, or put micromamba on "
        "PATH, or run as root on Debian.\n" + "\n".join(failures)
    )


def _ways_to_install(
    debian: Sequence[str], conda: Sequence[str], prefix: Path
) -> Iterator[list[list[str]]]:
    """Root prefers Debian's packages. Others prefer conda-forge's, which need no privileges."""
    root = os.geteuid() == 0
    apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-y", "-qq"]
    from_debian = [[*apt, "update"], [*apt, "install", "--no-install-recommends", *debian]]
    has_debian = debian and shutil.which("apt-get")
    manager = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)
    if has_debian and root:
        yield from_debian
    if conda and manager:
        channel = ["--override-channels", "-c", "conda-forge"]
        yield [[manager, "create", "-y", "-q", "-p", str(prefix), *channel, *conda]]
    if has_debian and not root and shutil.which("sudo"):
        yield [["sudo", "-n", *command] for command in from_debian]


def _run(commands: list[list[str]]) -> str:
    """Run the commands until one fails, and return what that one said."""
    for command in commands:
        ended = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=INSTALL_LIMIT_SECONDS,
        )
        if ended.returncode:
            return f"{' '.join(command)}: {ended.stdout[-2000:]}"
    return ""


def bubblewrap() -> Path:
    """One that can mount overlays, which a default sandbox uses."""

    def has_overlays(path: Path) -> bool:
        return b"--overlay" in subprocess.run([path, "--help"], capture_output=True).stdout

    return program("bwrap", debian=["bubblewrap"], conda=["bubblewrap"], accept=has_overlays)


def chromium_program() -> Path:
    return program("chromium", debian=["chromium"])
