"""Without mounts a copy lies at another path, so all that names the owner's must name the copy's.

Otherwise an editable install, a script's first line or a workspace's link would lead a check to
the owner's code.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from mission_es.workspace.dependencies import python
from mission_es.workspace.ignored import is_installed

MAX_SCRIPT_BYTES = 1024**2
_MAX_INTERPRETER_BYTES = 125
_AT_TOP = ("bin/*", ".bin/*", "pyvenv.cfg")
_IN_SITE = ("*.pth", "*.egg-link", "__editable__*.py", "_editable_impl_*.py", "*/direct_url.json")


class Relocation:
    """`moves` has the owner's directories, each with the one that stands for it."""

    def __init__(self, moves: Mapping[Path, Path], spellings: Mapping[str, Path]) -> None:
        # Inner directories first. The new places map to themselves, for they may lie in an old one.
        self._moves = {str(old): str(new) for old, new in moves.items()}
        self._moves |= {text: str(moves[old]) for text, old in spellings.items() if old in moves}
        self._moves |= {new: new for new in self._moves.values()}
        paths = "|".join(map(re.escape, sorted(self._moves, key=len, reverse=True)))
        self._pattern = re.compile(rf"(?<![\w.-])({paths})(?![\w.-])")

    def text(self, text: str) -> str:
        return self._pattern.sub(lambda found: self._moves[found[1]], text)

    def repoint(self, directory: Path) -> None:
        """Rewrite a cloned dependency directory."""
        for link in _links(directory):
            self.repoint_link(link)
        for file in naming_files(directory):
            self.repoint_file(file)

    def repoint_draft(self, draft: Path, original: Path) -> None:
        """Rewrite the copy of one link or file, if `repoint` would."""
        at_top = (original.parents[each.count("/")] for each in _AT_TOP if original.match(each))
        in_site = (original.match(f"site-packages/{each}") for each in _IN_SITE)
        if draft.is_symlink():
            self.repoint_link(draft)
        elif (any(map(is_installed, at_top)) or any(in_site)) and _is_small_file(draft):
            self.repoint_file(draft)

    def repoint_link(self, link: Path) -> None:
        if (target := self.text(os.readlink(link))) != os.readlink(link):
            link.unlink()
            link.symlink_to(target)

    def repoint_file(self, file: Path) -> None:
        """Never through a link, which a running worker could put in its place."""
        flags = os.O_NOFOLLOW | os.O_NONBLOCK
        with open(os.open(file, os.O_RDONLY | flags), "rb") as opened:
            before = os.fsdecode(opened.read())
            if "\0" in before or (after := self.text(before)) == before:
                return
            os.fchmod(opened.fileno(), os.fstat(opened.fileno()).st_mode | 0o200)
        interpreter, _, script = after.partition("\n")
        # Otherwise the line has arguments. The copy's interpreter may be yet to be copied.
        paths = (interpreter[2:], before.partition("\n")[0][2:])
        if interpreter.startswith("#!/") and any(map(os.path.lexists, paths)):
            after = python_script(interpreter[2:], script)
        with open(os.open(file, os.O_WRONLY | os.O_TRUNC | flags), "wb") as opened_to_write:
            opened_to_write.write(os.fsencode(after))


def redirect_variables(project: Path, copy: Path) -> dict[str, str]:
    """For `redirect/sitecustomize.py`, which leads an editable install to the copy's code."""
    return {"PRIVATE_COPY": str(copy), "PRIVATE_COPY_OF": str(project)}


def naming_files(directory: Path) -> Iterator[Path]:
    """The files of a dependency directory that may hold the path of a checkout."""
    files = [file for pattern in _AT_TOP for file in directory.glob(pattern)]
    for site in python.sites_of(directory):
        files += [file for pattern in _IN_SITE for file in site.glob(pattern)]
    return filter(_is_small_file, files)


def _is_small_file(file: Path) -> bool:
    return file.is_file() and not file.is_symlink() and file.stat().st_size < MAX_SCRIPT_BYTES


def python_script(interpreter: str, code: str) -> str:
    if " " not in interpreter and len(os.fsencode(interpreter)) < _MAX_INTERPRETER_BYTES:
        return f"#!{interpreter}\n{code}"
    # The kernel would cut the path. This way of starting is valid both in a shell and in Python.
    return f"#!/bin/sh\n'''exec' \"{interpreter}\" \"$0\" \"$@\" #'''\n{code}"


def spellings(directories: list[Path], variables: Mapping[str, str]) -> dict[str, Path]:
    """The directories as they are named by way of `~`, or of a link in one of the variables."""
    named = [variables.get(name, "") for name in ("HOME", "PWD", "VIRTUAL_ENV")]
    paths = [Path(each) for each in (*named, *os.get_exec_path(variables)) if each.startswith("/")]
    steps = {step for path in paths for step in (path, *path.parents)}
    starts = {str(step): real for step in steps if (real := step.resolve()) != step}
    if home := variables.get("HOME"):
        starts |= dict.fromkeys(("~", "$HOME", "${HOME}"), Path(home).resolve())
    return {
        os.path.normpath(f"{start}/{directory.relative_to(real)}"): directory
        for start, real in starts.items()
        for directory in directories
        if directory.is_relative_to(real)
    }


def programs_linked_into(project: Path, variables: Mapping[str, str]) -> dict[str, Path]:
    """The programs on the PATH that are links to the project's files, as `npm link` makes them."""
    found: dict[str, Path] = {}
    for directory in map(Path, reversed(os.get_exec_path(variables))):
        if directory.is_absolute() and not directory.resolve().is_relative_to(project):
            with suppress(OSError), os.scandir(directory) as entries:
                links = {e.name: Path(os.path.realpath(e)) for e in entries if e.is_symlink()}
                found |= {name: to for name, to in links.items() if to.is_relative_to(project)}
    return found


def _links(directory: Path) -> Iterator[Path]:
    with os.scandir(directory) as entries:
        for entry in list(entries):
            if entry.is_symlink():
                yield Path(entry)
            elif entry.is_dir():
                yield from _links(Path(entry))
