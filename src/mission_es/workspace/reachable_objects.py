"""The git objects that a mission's confined processes can read.

The owner's object directory also has their stashes, files that they once staged and commits that
they amended away, any of which may hold a secret. So a sandbox gets a directory with only what the
refs of its copy lead to. Packing a long history is slow, so that pack is cached for later missions.
"""

import hashlib
import os
import shutil
import threading
import time
import uuid
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from mission_es.workspace import files, trees
from mission_es.workspace.git import UNPACK_LIMIT, Git, GitError
from mission_es.workspace.repository import Repository

MIN_CACHED_BYTES = 4 * 1024**2
MAX_UNUSED_S = 14 * 24 * 3600
_TIPS = "tips"
"""The file that lists the commits and tags which a directory has, with all that they lead to."""


class ReachableObjects:
    """One object directory below `place` for each repository: the project's and its submodules'."""

    def __init__(self, place: Path, cache: Path) -> None:
        self._place, self._cache = place, cache
        self._lock = threading.Lock()

    def __call__(self, repository: Repository, head: str, others: Iterable[str]) -> list[Path]:
        """The directory, once it has all that `head` and the `others` lead to."""
        store = self._place / _key(repository) / "objects"
        with self._lock:
            present = files.read_text(store, _TIPS).split()
            if not present:
                present = self._begin(repository, store, head)
            if missing := {head, *others}.difference(present):
                _add(repository, store, missing, present)
            _add_lfs_files(repository, store, head)
        return [store]

    def _begin(self, repository: Repository, store: Path, head: str) -> list[str]:
        cached = self._cache / _key(repository)
        with suppress(OSError, GitError):  # it is damaged, or another mission is replacing it
            tips = files.read_text(cached, _TIPS).split()
            if tips and _is_in_owners_history(repository, tips):
                _link(cached, store)
                _git_in(repository, store)("rev-list", "--no-walk", *tips)
                os.utime(cached)
                return tips
        files.delete(store)
        (store / "pack").mkdir(parents=True)
        _add(repository, store, [head], [])
        size = sum(file.stat().st_size for file in store.glob("*/*"))
        # A partial clone may later fetch files that the pack lacks.
        is_worth_caching = size >= MIN_CACHED_BYTES and not repository.is_partial
        if is_worth_caching and _is_in_owners_history(repository, [head]):
            with suppress(OSError):
                self._replace(cached, store)
        return [head]

    def _replace(self, cached: Path, store: Path) -> None:
        self._cache.mkdir(mode=0o700, exist_ok=True)
        for each in self._cache.iterdir():
            if each == cached or each.stat().st_mtime < time.time() - MAX_UNUSED_S:
                files.discard(each)
        _link(store, draft := self._cache / uuid.uuid4().hex)
        draft.rename(cached)


def _key(repository: Repository) -> str:
    """A shallow clone that is deepened has more behind the same commits."""
    shallow = files.read_text(repository.common_directory, "shallow")
    return hashlib.sha256(os.fsencode(f"{repository.objects}\0{shallow}")).hexdigest()[:16]


def _is_in_owners_history(repository: Repository, commits: list[str]) -> bool:
    try:
        feed = _revisions(commits, repository.refs.values())
        return not repository.git("rev-list", "-1", "--stdin", feed=feed)
    except GitError:  # one of them has been pruned
        return False


def _add(repository: Repository, store: Path, missing: Collection[str], present: list[str]) -> None:
    writer = _git_in(repository, store)
    git = writer.also_reading(repository.objects)
    objects = _listed(git, _revisions(missing, present))
    # Deltas that the owner has are reused, and no time goes on finding more.
    packing = ("pack-objects", "--quiet", "--window=0", "--compression=1", "--delta-base-offset")
    if objects.count("\n") > UNPACK_LIMIT:
        git(*packing, str(store / "pack/pack"), feed=objects)
    elif objects:
        pack = git.run(*packing, "--stdout", feed=objects)[1]
        writer.configured("core.fsyncMethod=batch")("unpack-objects", feed=pack)
    with (store / _TIPS).open("a") as file:
        file.writelines(f"{id}\n" for id in missing)


def _add_lfs_files(repository: Repository, store: Path, head: str) -> None:
    """Those whose pointers the store has. They go beside it, where Git LFS looks for them."""
    owners, beside = repository.lfs_objects, store.with_name("lfs") / "objects"
    lacking = {*files.walk(owners)} - {*files.walk(beside)}
    if not lacking:
        return
    pointers = {_pointer_id(owners / path, head): path for path in lacking}
    git = _git_in(repository, store)
    if owners.stat().st_dev == store.stat().st_dev:
        feed = "".join(f"{id}\n" for id in pointers)
        present = git("cat-file", "--batch-check=%(objectname)", feed=feed).split("\n")
    else:  # they can't be linked, and copying every earlier version could fill the disk
        present = [entry.id for entry in trees.listing(git, head).values()]
    for path in (pointers[id] for id in present if id in pointers):
        (beside / path).parent.mkdir(parents=True, exist_ok=True)
        files.duplicate(owners / path, draft := store.with_name("lfs-draft"))
        draft.replace(beside / path)


def _pointer_id(lfs_file: Path, any_id: str) -> str:
    size = 0
    with suppress(OSError):  # the owner has just pruned it
        size = lfs_file.stat().st_size
    pointer = trees.LFS_POINTER + os.fsencode(f"oid sha256:{lfs_file.name}\nsize {size}\n")
    return trees.blob_id(pointer, any_id)


def _listed(git: Git, revisions: str) -> str:
    """A copy has none of the owner's grafts and replacements, so it needs the true history."""
    # The owner may have pruned a branch since its ref was read, or have a partial clone.
    options = ("--objects", "--no-object-names", "--ignore-missing", "--missing=allow-any")
    plain = git.at(git.directory, GIT_NO_REPLACE_OBJECTS="1", GIT_GRAFT_FILE=os.devnull)
    with suppress(GitError):  # a graft may be there to hide commits that are lost
        return plain.run("rev-list", *options, "--stdin", feed=revisions)[1]
    return git.run("rev-list", *options, "--stdin", feed=revisions)[1]


def _git_in(repository: Repository, store: Path) -> Git:
    return repository.git.at(repository.top, GIT_OBJECT_DIRECTORY=str(store))


def _revisions(wanted: Iterable[str], excluded: Iterable[str]) -> str:
    return "".join([*(f"{id}\n" for id in wanted), *(f"^{id}\n" for id in excluded)])


def _link(source: Path, target: Path) -> None:
    """The list of tips comes last, since it vouches for the rest. It is copied, since it grows."""
    tips = (source / _TIPS).read_bytes()
    ignore = shutil.ignore_patterns(_TIPS)
    shutil.copytree(source, target, ignore=ignore, copy_function=os.link, dirs_exist_ok=True)
    (target / _TIPS).write_bytes(tips)
