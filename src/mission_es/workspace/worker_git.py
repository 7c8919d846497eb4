"""Reading what a worker left in its git directory, without running git there.

Git obeys the settings, hooks and alternates of the directory that it is given. So refs are parsed
here, and objects and the index are taken out as plain files before git looks at them.
"""

import hashlib
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from mission_es.config.private_files import atomic_write
from mission_es.workspace import files
from mission_es.workspace.git import OBJECT_ID, UNPACK_LIMIT, Git, GitError
from mission_es.workspace.repository import Repository
from mission_es.workspace.trees import Entry

MAX_REFLOG_ENTRIES = 20

_AUTOSTASHES = ("rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH")
_OBJECT_FILE = re.compile(r"objects/(?:[0-9a-f]{2}/[0-9a-f]+|pack/[\w-]+\.(?:pack|idx))")
_BAD_REF_NAME = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock(/|$)|[./]$")


class WorkerRefs(NamedTuple):
    head: str | None
    branch: str | None
    """The ref that HEAD names, unless it is detached."""
    named: dict[str, str]
    stashes: list[str]
    """Oldest first."""
    reset_from: list[str]
    """The commits that HEAD was reset away from, according to its reflog."""
    abandoned: list[str]
    """Those that a detached HEAD has left, or is at in another worktree."""
    merging: list[str]
    """The other sides of a merge that is not committed yet."""


class Index(NamedTuple):
    entries: dict[str, Entry]
    unmerged: set[str]
    sparse: set[str]
    """The paths that git was told to leave out of the work tree."""


def read_refs(directory: Path) -> WorkerRefs:
    packed = (line.partition(" ") for line in files.read_text(directory, "packed-refs").split("\n"))
    found = {name: id for id, _, name in packed}
    found |= {n: files.read_text(directory, n, 100).strip() for n in files.walk(directory, "refs")}
    named = {
        n: id for n, id in found.items() if OBJECT_ID.fullmatch(id) and not _BAD_REF_NAME.search(n)
    }
    head = files.read_text(directory, "HEAD", 4096).strip()
    branch = head.removeprefix("ref: ") if head.startswith("ref: ") else None
    log = files.read_text(directory, "logs/refs/stash").split("\n")
    stashes = [*(line.partition(" ")[2].partition(" ")[0] for line in log), named.get("refs/stash")]
    stashes += _ids_in(directory, *_AUTOSTASHES)
    moves = files.read_text(directory, "logs/HEAD")
    other_heads = (path for path in files.walk(directory, "worktrees") if path.endswith("/HEAD"))
    return WorkerRefs(
        named.get(branch) if branch else head if OBJECT_ID.fullmatch(head) else None,
        branch,
        named,
        [id for id in dict.fromkeys(stashes) if id and OBJECT_ID.fullmatch(id)],
        _moved_from(moves, "reset: "),
        [*_moved_from(moves, r"checkout: moving from \1 "), *_ids_in(directory, *other_heads)],
        _ids_in(directory, "MERGE_HEAD"),
    )


def _ids_in(directory: Path, *names: str) -> list[str]:
    lines = (line for name in names for line in files.read_text(directory, name, 4096).split("\n"))
    return [line for line in lines if OBJECT_ID.fullmatch(line)]


def _moved_from(reflog: str, action: str) -> list[str]:
    found = re.findall(rf"^({OBJECT_ID.pattern}) [^\t\n]*\t{action}", reflog, re.MULTILINE)
    return list(dict.fromkeys(found))[-MAX_REFLOG_ENTRIES:]


def read_index(git: Git, directory: Path, temporary: Path) -> Index | None:
    """What the worker staged. None if its index is missing or unreadable."""
    if not (source := files.open_regular(directory, "index")):
        return None
    with source, temporary.open("wb") as target:
        shutil.copyfileobj(source, target)
    reader = git.at(git.directory, GIT_INDEX_FILE=str(temporary))
    try:
        lines = reader.paths("ls-files", "--stage", "-t")
    except GitError:
        return None
    finally:
        temporary.unlink()
    index = Index({}, set(), set())
    for header, _, path in (line.partition("\t") for line in lines):
        tag, mode, id, stage = header.split()
        index.entries[path] = Entry(mode, id)
        if stage != "0":
            index.unmerged.add(path)
        elif tag == "S":
            index.sparse.add(path)
    return index


@contextmanager
def reading_objects(git: Git, directory: Path, temporary: Path, *others: Path) -> Iterator[Git]:
    """A git that also sees the objects of a worker's git directory, and those in `others`."""
    files.delete(temporary)
    (temporary / "objects").mkdir(parents=True)
    try:
        for path in filter(_OBJECT_FILE.fullmatch, files.walk(directory, "objects")):
            files.make_parents(temporary, path)
            files.duplicate(directory / path, temporary / path)
        yield git.also_reading(temporary / "objects", *others)
    finally:
        files.delete(temporary)


def import_commits(
    repository: Repository, directory: Path, temporary: Path, ids: Collection[str]
) -> set[str]:
    """Copy commits with all that they need into the owner's repository. Returns the sound ones."""
    imported = set()
    with reading_objects(repository.git, directory, temporary) as reader:
        for id in ids:
            with suppress(GitError):
                _import_commit(repository.git, reader, id)
                imported.add(id)
    _import_lfs_objects(repository, directory)
    return imported


def _import_commit(git: Git, reader: Git, id: str) -> None:
    listing = ("rev-list", "--objects", id, "--not", "--all")
    if objects := reader(*listing):
        # The receiving side computes each id anew, so a forged object can't replace a real one.
        pack = reader.run("pack-objects", "--stdout", "--quiet", feed=f"{objects}\n")[1]
        many = objects.count("\n") > UNPACK_LIMIT
        git(*(("index-pack", "--stdin") if many else ("unpack-objects",)), "--strict", feed=pack)
        git(*listing)


def _import_lfs_objects(repository: Repository, directory: Path) -> None:
    for path in files.walk(directory, "lfs/objects"):
        id = path.rpartition("/")[2]
        target = repository.lfs_objects / id[:2] / id[2:4] / id
        if not OBJECT_ID.fullmatch(id) or target.exists():
            continue
        if source := files.open_regular(directory, path):
            with source:
                if hashlib.file_digest(source, "sha256").hexdigest() == id:
                    source.seek(0)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with atomic_write(target) as draft, draft.open("wb") as file:
                        shutil.copyfileobj(source, file)
