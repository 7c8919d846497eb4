"""Putting files and mount points into directories where a worker may have left links."""

import os
import shutil
import subprocess
import sys
from pathlib import Path, PurePath

from mission_es.workspace import files


def is_free_of_links(top: Path, path: str | PurePath) -> bool:
    """Whether only real directories, or none yet, lead from `top` to the path and include it."""
    steps = (top / step for step in (path, *PurePath(path).parents[:-1]))
    return all(files.is_directory(step) or not os.path.lexists(step) for step in steps)


def clear_way(top: Path, path: str | PurePath) -> Path:
    """Make the directories above the path, in place of any link or file that is there."""
    for step in reversed(PurePath(path).parents[:-1]):
        if not files.is_directory(top / step):
            files.delete(top / step)
            (top / step).mkdir()
    return top / path


def write_afresh(top: Path, path: str | PurePath, content: bytes) -> None:
    """Write a private file, never through a link that is there already."""
    files.delete(place := clear_way(top, path))
    with open(os.open(place, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(content)


def clone_tree(source: Path, target: Path) -> None:
    """Copy a directory, sharing its blocks where the file system can. Never by hard links."""
    # Root would keep another user as the files' owner, and can't write to those in a sandbox.
    on_linux = ["-a", "--no-preserve=ownership", "--reflink=auto"]
    sharing = ["-cRp"] if sys.platform == "darwin" else on_linux
    target.parent.mkdir(parents=True, exist_ok=True)
    files.delete(target)
    if subprocess.run(["cp", *sharing, source, target], capture_output=True).returncode:
        files.delete(target)
        shutil.copytree(source, target, symlinks=True, ignore=_unreadable)


def _unreadable(directory: str, names: list[str]) -> list[str]:
    """As Docker or sudo leave them. The owner's own programs do without them too."""
    return [n for n in names if not os.access(f"{directory}/{n}", os.R_OK, follow_symlinks=False)]
