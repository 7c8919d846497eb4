"""The files that differ between two commits, and the lines that differ in some of them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, dropwhile, islice, takewhile
from typing import NamedTuple

from mission_es.workspace.git import Git

COMPARE = ("diff-tree", "-r", "--find-renames", "--ignore-submodules=none")
MAX_LINES = 100_000
"""Of one file's hunks."""
MAX_LINE_BYTES = 10_000
MAX_FOUND = 5_000
"""How many of the lines that a search finds are returned. The rest are counted."""
_HEADER = re.compile(rb"@@ -(\d+)\S* \+(\d+)")
_INDEX = re.compile(rb"index ([0-9a-f]+)\.\.([0-9a-f]+)")


class FileDiff(NamedTuple):
    path: str
    was: str | None
    """Its former path, if it was renamed."""
    modes: tuple[str | None, str | None]
    """Git's mode before and after. None where there is no file."""
    objects: tuple[str, str]
    """The ids of its content before and after. All zeros where there is no file."""
    added: int | None
    """Lines; None for a binary file."""
    removed: int | None


class Hunks(NamedTuple):
    lines: list[str]
    """As in a patch, from the first `@@` on."""
    omitted: int
    """How many further lines there are."""


def files(git: Git, before: str, after: str, counted: bool = True) -> list[FileDiff]:
    """Unless they are `counted`, which reads them all, every file looks like a binary one."""
    # Git lists every file's modes and ids first, and then in the same order their counts.
    fields = iter(git.paths(*COMPARE, "--raw", *["--numstat"] * counted, before, after))
    found: list[FileDiff] = []
    place = 0
    for field in fields:
        if field.startswith(":"):
            old_mode, new_mode, old, new, status = field[1:].split()
            was = next(fields) if status[0] == "R" else None
            modes = (old_mode if int(old_mode) else None, new_mode if int(new_mode) else None)
            found.append(FileDiff(next(fields), was, modes, (old, new), None, None))
            continue
        added, removed, path = field.split("\t", 2)
        if not path:  # a rename, whose two paths follow
            next(fields), next(fields)
        if added != "-":
            found[place] = found[place]._replace(added=int(added), removed=int(removed))
        place += 1
    return found


def hunks(
    git: Git, before: str, after: str, wanted: Sequence[FileDiff], whole: bool
) -> list[Hunks]:
    """With `whole`, all of a file's unchanged lines are included."""
    options = (*COMPARE, "--patch", "--full-index", f"--unified={2**30 if whole else 3}")

    def read(paths: Iterable[str], *more: str) -> dict[tuple[str, str], Hunks]:
        literal = [f":(literal){path}" for path in paths]
        with git.stream(*options, *more, before, after, "--", *literal, feed="") as patch:
            return {objects: _first(lines) for objects, lines in _sections(patch)}

    in_place = [file.path for file in wanted if not file.was]
    sections = read(in_place, "--no-renames") if in_place else {}
    # Each rename is compared alone, since among only some files git might pair them differently.
    for file in wanted:
        if file.was and file.objects not in sections:
            sections |= read([file.was, file.path])
    return [_of_file(file, sections) for file in wanted]


def search(git: Git, before: str, after: str, wanted: Sequence[FileDiff], text: str) -> list[Hunks]:
    """The lines of each file's hunks that have the text, in any case. Each is a hunk of its own."""
    sections: dict[tuple[str, str], Hunks] = {}
    room = MAX_FOUND
    with git.stream(*COMPARE, "--patch", "--full-index", before, after, feed="") as patch:
        for objects, lines in _sections(patch):
            if objects not in sections:
                found = _lines_with(text.lower(), lines)
                kept = list(islice(found, room))
                sections[objects] = Hunks([*chain(*kept)], sum(1 for _ in found))
                room -= len(kept)
    return [_of_file(file, sections) for file in wanted]


def _lines_with(text: str, lines: Iterable[bytes]) -> Iterator[tuple[str, str]]:
    """Each with a header that gives its numbers."""
    old = new = 0
    for line in lines:
        if header := _HEADER.match(line):
            old, new = map(int, header.groups())
        elif not line.startswith(b"\\"):
            if text in line[1:].decode(errors="backslashreplace").lower():
                yield f"@@ -{old} +{new} @@", _shortened(line)
            old, new = old + (line[:1] != b"+"), new + (line[:1] != b"-")


def _of_file(file: FileDiff, sections: dict[tuple[str, str], Hunks]) -> Hunks:
    """A change of type, as from a file to a link, is printed as a deletion and an addition."""
    old, new = file.objects
    none = "0" * len(old)
    keys = [file.objects] if file.objects in sections else [(old, none), (none, new)]
    parts = [sections[key] for key in keys if key in sections]
    return Hunks([line for part in parts for line in part.lines], sum(p.omitted for p in parts))


def _sections(patch: Iterable[bytes]) -> Iterator[tuple[tuple[str, str], Iterator[bytes]]]:
    """Each file's hunks by the ids of its content, which unlike its path are never quoted."""
    lines = (line.removesuffix(b"\n") for line in patch)
    for line in lines:
        if index := _INDEX.match(line):
            section = takewhile(lambda line: not line.startswith(b"diff --git "), lines)
            body = dropwhile(lambda line: not line.startswith(b"@@"), section)
            yield (index[1].decode(), index[2].decode()), body


def _first(lines: Iterator[bytes]) -> Hunks:
    return Hunks([_shortened(line) for line in islice(lines, MAX_LINES)], sum(1 for _ in lines))


def _shortened(line: bytes) -> str:
    text, rest = line[:MAX_LINE_BYTES].decode(errors="backslashreplace"), len(line) - MAX_LINE_BYTES
    return f"{text}… [{rest:,} more bytes]" if rest > 0 else text
