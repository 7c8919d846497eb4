"""Submodules in a private copy: filled from the owner's, and compared with their commits.

Their files are in no commit of the project's repository, so edits of them can't be merged.
"""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from mission_es.workspace import files, git_directory, trees, worker_git
from mission_es.workspace.git import Git, GitError
from mission_es.workspace.repository import Repository

_AS_PATCHES = (
    *("log", "--reverse", "--format=email", "--binary", "--diff-merges=first-parent"),
    *("--no-color", "--no-ext-diff", "--no-textconv"),
)


def populate(
    repository: Repository,
    objects: git_directory.ObjectSource,
    top: Path,
    commits: Mapping[str, str],
    temporary: Path,
) -> dict[Path, str]:
    """Check out those that the owner has. Returns what they borrow, with its place in `top`."""
    borrowed: dict[Path, str] = {}
    for path, commit in commits.items():
        owners = _owners(repository, path, commit)
        if owners is None:
            continue
        index = temporary / "submodule-index"
        files.delete(index)
        owners.work_tree_git(top / path, index, temporary / "empty")("read-tree", "-mu", commit)
        stores = objects(owners, commit, owners.refs.values())
        own = git_directory.write(top / path / ".git", owners, stores, commit, index, owners.refs)
        borrowed |= {store: f"{path}/.git/{place}" for store, place in own.items()}
        entries = trees.listing(owners.git, commit).items()
        inner = {name: entry.id for name, entry in entries if entry.mode == trees.SUBMODULE}
        nested = populate(owners, objects, top / path, inner, temporary)
        borrowed |= {store: f"{path}/{place}" for store, place in nested.items()}
    return borrowed


@dataclass(frozen=True)
class Submodule:
    """One in the copy at `top`, once its worker has ended. `stores` are what it borrowed."""

    git: Git
    top: Path
    path: str
    spare: Path
    stores: Sequence[Path]

    def published(self, commit: str, earlier: Sequence[str]) -> str | None:
        """The commit, if others could fetch it. Otherwise one of `earlier` that it builds on."""
        directory = _git_directory(self.top, self.path)
        if directory is None:
            return None
        refs = worker_git.read_refs(directory).named
        fetched = {id for name, id in refs.items() if name.startswith("refs/remotes/")}
        with suppress(GitError), self._reading() as git:
            feed = "".join([f"{commit}\n", *(f"^{id}\n" for id in fetched)])
            if not git("rev-list", "-1", "--stdin", feed=feed):
                return commit
            return next(
                (id for id in earlier if git.resolve(f"{id}^0") and git.contains(commit, id)), None
            )
        return None

    def edits(self, commit: str, touched: Iterable[str]) -> tuple[list[str], list[str]]:
        """The `touched` files that are not as committed, and the files that it lacks."""
        committed: dict[str, trees.Entry] = {}
        with suppress(GitError), self._reading() as git:
            committed = {f"{self.path}/{n}": e for n, e in trees.listing(git, commit).items()}
        present = {*files.walk(self.top, self.path, links=True)}
        changed = [
            each
            for each in touched
            if each in present and committed.get(each) != trees.entry_for(self.top, each, commit)
        ]
        blobs = (each for each, entry in committed.items() if entry.type == "blob")
        # With no file at all it is not checked out, which deletes nothing.
        return changed, [each for each in blobs if present and each not in present]

    def commits_set_aside(self) -> dict[str, bytes]:
        """A patch for each of the worker's branches and stashes that HEAD does not have."""
        directory = _git_directory(self.top, self.path)
        if directory is None or not files.is_directory(directory / "logs"):
            return {}
        refs = worker_git.read_refs(directory)
        # Only a branch that the worker made or moved has a reflog.
        moved = {name.removeprefix("logs/") for name in files.walk(directory, "logs/refs/heads")}
        own = {*(refs.named[n] for n in moved & refs.named.keys()), *refs.stashes, *refs.abandoned}
        known = {id for n, id in refs.named.items() if n not in moved and n != "refs/stash"}
        feed = "".join(f"^{id}\n" for id in filter(None, [*known, refs.head]))
        patches = {}
        with self._reading() as git:
            for id in own:
                with suppress(GitError):
                    patches[id] = os.fsencode(git(*_AS_PATCHES, id, "--stdin", feed=feed))
        return {id: patch + b"\n" for id, patch in patches.items() if patch}

    def _reading(self) -> AbstractContextManager[Git]:
        directory = _git_directory(self.top, self.path) or self.spare
        return worker_git.reading_objects(self.git, directory, self.spare, *self.stores)


def _owners(repository: Repository, path: str, commit: str) -> Repository | None:
    """The owner's checkout of a submodule with the commit. The work may have moved it to `path`."""

    def declared() -> Iterator[str]:
        listing = ("config", "-z", "--file", ".gitmodules", "--get-regexp", r"\.path$")
        entries = (repository.git.ask(*listing) or "").split("\0")[:-1]
        yield from (entry.partition("\n")[2] for entry in entries)

    with suppress(GitError):
        for each in chain([path], declared()):
            place = repository.top / each
            if files.is_reachable(repository.top, f"{each}/.git") and (place / ".git").exists():
                owners = Repository(place, repository.environment, **repository.git.variables)
                if owners.git.resolve(f"{commit}^{{commit}}"):
                    return owners
    return None


def _git_directory(top: Path, path: str) -> Path | None:
    """That of a submodule in a copy, unless it lies outside the copy."""
    inside = f"{path}/.git"
    if pointer := files.read_text(top, inside, 4096).removeprefix("gitdir: ").strip():
        inside = os.path.normpath(os.path.join(path, pointer))
    within = not (os.path.isabs(inside) or inside.startswith(".."))
    return top / inside if within and files.is_reachable(top, f"{inside}/HEAD") else None
