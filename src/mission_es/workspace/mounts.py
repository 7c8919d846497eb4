"""The directories that a process gets, as bubblewrap's options or as paths for Landlock."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from mission_es.workspace.files import delete
from mission_es.workspace.placing import clear_way


@dataclass(frozen=True)
class MountSupport:
    bubblewrap: str | None = None
    """The program, if it works here."""
    overlays: bool = False
    """Whether it can mount a directory copy-on-write, with the writes in the state directory."""
    fix: str = ""
    """What to do to get mounts, as the end of a sentence."""


class Mount(NamedTuple):
    kind: Literal["read", "write", "overlay", "hide", "link"]
    source: Path
    target: Path
    """Where it is seen inside."""
    layer: Path | None = None
    """An overlay's working directory. What is written goes to `upper` in there."""
    upper: Path | None = None
    """Another place for what is written."""


_NAMESPACES = ("user-try", "pid", "ipc", "uts", "cgroup-try", "net")
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm", "fd")


def layer_for(scratch: Path, directory: Path) -> Path:
    return scratch / "layers" / hashlib.sha256(os.fsencode(directory)).hexdigest()[:12]


def read_only(paths: Iterable[Path], provided: Iterable[Path]) -> list[Mount]:
    """The fewest mounts that show `paths` at their real places, and the links that lead there.

    A directory is never mounted under a link's name, where it would lack what is mounted within
    it. What lies in one of the `provided` directories is left to that.
    """
    links: dict[str, str] = {}
    real = {_resolve(str(path), links) for path in set(paths)}
    kept, mounts = tuple(map(_prefix, provided)), []
    for prefix in sorted(map(_prefix, real)):
        if not prefix.startswith(kept):
            kept += (prefix,)
            mounts.append(Mount("read", Path(prefix), Path(prefix)))
    return [*mounts, *_link_mounts(links, kept)]


def links_to(paths: Iterable[str], shown: Iterable[Mount]) -> list[Mount]:
    """The links on the way to `paths`, where no mount of the owner's files has them already."""
    links: dict[str, str] = {}
    for path in paths:
        _resolve(path, links)
    return _link_mounts(links, tuple(_prefix(mount.target) for mount in shown))


def _link_mounts(links: dict[str, str], shown: tuple[str, ...]) -> list[Mount]:
    needed = (link for link in links if not _prefix(link).startswith(shown))
    return [Mount("link", Path(links[link]), Path(link)) for link in needed]


def _resolve(path: str, links: dict[str, str]) -> str:
    """The real path. Each link among its parts is added to `links`, with where it ends."""
    real = "/"
    for part in path.split("/"):
        real = os.path.normpath(os.path.join(real, part))
        if os.path.islink(real):
            real = links.setdefault(real, os.path.realpath(real))
    return real


def hidden(paths: Iterable[Path], mounts: Sequence[Mount]) -> list[Mount]:
    """Mounts that cover each of `paths` wherever another mount would show it."""
    sources = [(_prefix(mount.source), mount) for mount in mounts if mount.kind != "link"]
    return [
        Mount("hide", path, mount.target / path.relative_to(mount.source))
        for path in paths
        for source, mount in sources
        if str(path).startswith(source)
    ]


def covering(path: Path, mounts: Iterable[Mount]) -> Mount | None:
    """The mount in which a path lies, as seen inside. Of equal ones the last is on top."""
    inner = _prefix(path)
    above = [mount for mount in mounts if inner.startswith(_prefix(mount.target))]
    return max(reversed(above), key=lambda mount: len(mount.target.parts), default=None)


def _prefix(path: str | Path) -> str:
    """How the paths below it begin. Each round compares many, which pathlib does slowly."""
    return f"{str(path).rstrip('/')}/"


def bubblewrap_options(
    mounts: Sequence[Mount], directory: str, confined: bool, scratch: Sequence[Path]
) -> list[str]:
    """It makes the overlays' layers, and clears the mount points within the `scratch` mounts."""
    options = ["--dev-bind", "/", "/"]
    if confined:
        # Without --cap-drop, root would keep the right to undo the mounts.
        options = [*(f"--unshare-{name}" for name in _NAMESPACES), "--cap-drop", "ALL"]
        options += ["--proc", "/proc", "--dev", "/dev"]
    ordered = sorted(mounts, key=lambda mount: len(mount.target.parts))
    for number, mount in enumerate(ordered):
        parent = covering(mount.target, ordered[:number])
        if parent and parent.source in scratch and parent.target != mount.target:
            # While it sets up, bubblewrap would follow a worker's link to the real file system.
            point = clear_way(parent.source, mount.target.relative_to(parent.target))
            if (
                mount.kind == "link"
                or point.is_symlink()
                or point.is_dir() != mount.source.is_dir()
            ):
                delete(point)
        options += _options(mount)
    return [*options, *(("--remount-ro", "/") if confined else ()), "--chdir", directory]


def _options(mount: Mount) -> list[str]:
    source, target = str(mount.source), str(mount.target)
    if mount.kind == "hide":
        return ["--tmpfs", target] if mount.source.is_dir() else ["--ro-bind", os.devnull, target]
    if mount.kind == "link":
        return ["--symlink", source, target]
    if mount.layer:
        upper, work = mount.upper or mount.layer / "upper", mount.layer / "work"
        for directory in (upper, work):
            directory.mkdir(parents=True, exist_ok=True)
        return ["--overlay-src", source, "--overlay", str(upper), str(work), target]
    # Another machine of a cluster may lack a toolchain that this one has.
    return ["--ro-bind-try" if mount.kind == "read" else "--bind", source, target]


def allowed_paths(mounts: Sequence[Mount]) -> dict[str, bool]:
    """For where there are no mounts: each path that may be read, and whether it may be written."""
    hide = [mount.source for mount in mounts if mount.kind == "hide"]
    paths = {"/proc": False} | {f"/dev/{name}": True for name in _DEVICES}
    for mount in (mount for mount in mounts if mount.kind not in ("hide", "link")):
        for path in map(str, _without(mount.source, hide)):
            paths[path] = paths.get(path, False) or mount.kind == "write"
    return paths


def _without(path: Path, hide: Sequence[Path]) -> Iterator[Path]:
    """Landlock can't take back part of a directory, so the other parts are listed instead."""
    if not any(str(each).startswith(_prefix(path)) for each in hide):
        yield path
        return
    with suppress(OSError):
        for inner in path.iterdir():
            if inner not in hide and not inner.is_symlink():
                yield from _without(inner, hide)
