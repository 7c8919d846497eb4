"""Reading, comparing and editing git trees, with no work tree or index."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from mission_es.workspace import files
from mission_es.workspace.git import Git, GitError, nul_terminated

DIRECTORY, SUBMODULE, FILE, LINK = "040000", "160000", "100644", "120000"
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\n"
CHUNK_BYTES = 8 * 1024**2
OVERLAP_BYTES = 32 * 1024


class Entry(NamedTuple):
    mode: str
    id: str

    @property
    def type(self) -> str:
        return {DIRECTORY: "tree", SUBMODULE: "commit"}.get(self.mode, "blob")


class Change(NamedTuple):
    path: str
    old: Entry | None
    new: Entry | None


def changes(git: Git, before: str, after: str, *pathspecs: str) -> list[Change]:
    """The files that differ. A rename is a deletion and an addition."""
    options = ("-r", "--raw", "--no-renames", "--ignore-submodules=none")
    fields = git.paths("diff-tree", *options, before, after, "--", *pathspecs)
    found = []
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old, new, _ = header[1:].split()
        found.append(Change(path, _entry(old_mode, old), _entry(new_mode, new)))
    return found


def listing(git: Git, tree: str, *below: str) -> dict[str, Entry]:
    """All the files of a tree, or those below some of its directories."""
    return _parsed(git.paths("ls-tree", "-r", tree, "--", *below))


def entry_at(git: Git, tree: str, path: str) -> Entry | None:
    return entries_at(git, tree, [path]).get(path)


def entries_at(git: Git, tree: str, paths: Iterable[str]) -> dict[str, Entry]:
    literal = [f":(literal){path}" for path in paths]
    return _parsed(git.paths("ls-tree", tree, "--", *literal)) if literal else {}


def entry_for(top: Path, path: str, any_id: str) -> Entry:
    """The entry that a file would have, unfiltered. `any_id` shows the kind of hash to use."""
    place = top / path
    if place.is_symlink():
        mode, content = LINK, os.fsencode(os.readlink(place))
    else:
        mode = "100755" if place.lstat().st_mode & 0o100 else FILE
        content = os.fsencode(files.read_text(top, path))
    return Entry(mode, blob_id(content, any_id))


def blob_id(content: bytes, any_id: str) -> str:
    algorithm = "sha1" if len(any_id) == 40 else "sha256"
    return hashlib.new(algorithm, b"blob %d\0" % len(content) + content).hexdigest()


def edited(git: Git, tree: str, edits: Mapping[str, Entry | None]) -> str:
    """The tree with these entries put in. None removes a file, or a whole directory."""
    return (_edited(git, tree, edits) or git("mktree")) if edits else tree


def write_file(git: Git, text: str) -> Entry:
    return Entry(FILE, git("hash-object", "-w", "--stdin", feed=text))


def contents(git: Git, ids: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """Each object's id and bytes. A large one comes in several chunks, which overlap."""
    if not (feed := "".join(f"{id}\n" for id in dict.fromkeys(ids))):
        return
    with git.stream("cat-file", "--batch", feed=feed) as stream:
        while header := stream.readline().decode().split():
            if len(header) != 3:
                raise GitError(f"The repository lacks the object {header[0]}.")
            remaining, chunk = int(header[2]), b""
            for start in range(0, remaining or 1, CHUNK_BYTES):
                chunk = chunk[-OVERLAP_BYTES:] + stream.read(min(CHUNK_BYTES, remaining - start))
                yield header[0], chunk
            stream.read(1)


def filters(git: Git, paths: Iterable[str]) -> dict[str, str]:
    """The content filter, such as `lfs`, of each path that has one."""
    fields = git.paths("check-attr", "--stdin", "filter", feed=paths)
    named = zip(fields[::3], fields[2::3], strict=True)
    return {path: name for path, name in named if name not in ("unspecified", "unset", "set")}


def directories_above(path: str) -> Iterator[str]:
    """Nearest first, and without the top."""
    while path := path.rstrip("/").rpartition("/")[0]:
        yield path


def _entry(mode: str, id: str) -> Entry | None:
    return Entry(mode, id) if int(mode) else None


def _parsed(lines: Iterable[str]) -> dict[str, Entry]:
    rows = (line.partition("\t") for line in lines)
    return {path: Entry(*header.split()[::2]) for header, _, path in rows}


def _edited(git: Git, tree: str | None, edits: Mapping[str, Entry | None]) -> str | None:
    entries: dict[str, Entry | None] = {**_parsed(git.paths("ls-tree", tree))} if tree else {}
    deeper: dict[str, dict[str, Entry | None]] = {}
    for path, entry in edits.items():
        name, _, rest = path.partition("/")
        if rest:
            deeper.setdefault(name, {})[rest] = entry
        else:
            entries[name] = entry
    for name, inner in deeper.items():
        old = entries.get(name)
        subtree = old.id if old and old.mode == DIRECTORY else None
        if (new := _edited(git, subtree, inner)) or subtree:
            entries[name] = Entry(DIRECTORY, new) if new else None
    lines = [f"{e.mode} {e.type} {e.id}\t{name}" for name, e in entries.items() if e]
    return git("mktree", "-z", "--missing", feed=nul_terminated(lines)) if lines else None
