"""Submodules in a private copy: filled from the owner's, and compared with their commits.

Their files are in no commit of the project's repository, so edits of them can't be merged.
"""

import hashlib
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from mission_es.workspace import files, git_directory, trees, worker_git
from mission_es.workspace.git import GitError
from mission_es.workspace.repository import Repository


def populate(
    repository: Repository, top: Path, commits: Mapping[str, str], temporary: Path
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
        git_directory.write(top / path / ".git", owners, commit, index, owners.refs)
        borrowed |= {o: f"{path}/.git/{p}" for o, p in git_directory.borrowed(owners).items()}
        entries = trees.listing(owners.git, commit).items()
        inner = {name: entry.id for name, entry in entries if entry.mode == trees.SUBMODULE}
        nested = populate(owners, top / path, inner, temporary)
        borrowed |= {owners: f"{path}/{place}" for owners, place in nested.items()}
    return borrowed


def is_published(repository: Repository, top: Path, path: str, commit: str, spare: Path) -> bool:
    """Whether others could fetch the commit, so that the project may point to it."""
    directory = _git_directory(top, path)
    if directory is None:
        return False
    refs = worker_git.read_refs(directory).named
    fetched = {id for name, id in refs.items() if name.startswith("refs/remotes/")}
    stores = _stores(repository, path)
    with (
        suppress(GitError),
        worker_git.reading_objects(repository.git, directory, spare, *stores) as git,
    ):
        feed = "".join([f"{commit}\n", *(f"^{id}\n" for id in fetched)])
        return not git("rev-list", "-1", "--stdin", feed=feed)
    return False


def edits(
    repository: Repository, top: Path, path: str, commit: str, touched: Iterable[str], spare: Path
) -> tuple[list[str], list[str]]:
    """The `touched` files of a submodule that are not as committed, and the files it lacks."""
    committed: dict[str, trees.Entry] = {}
    directory, stores = _git_directory(top, path) or spare, _stores(repository, path)
    with (
        suppress(GitError),
        worker_git.reading_objects(repository.git, directory, spare, *stores) as git,
    ):
        committed = {f"{path}/{n}": entry for n, entry in trees.listing(git, commit).items()}
    present = {*files.walk(top, path, links=True)}
    changed = [
        each
        for each in touched
        if each in present and not (each in committed and _matches(top, each, committed[each]))
    ]
    blobs = (each for each, entry in committed.items() if entry.type == "blob")
    # With no file at all it is not checked out, which deletes nothing.
    return changed, [each for each in blobs if present and each not in present]


def _matches(top: Path, path: str, entry: trees.Entry) -> bool:
    place = top / path
    if place.is_symlink():
        mode, content = trees.LINK, os.fsencode(os.readlink(place))
    else:
        mode = "100755" if place.lstat().st_mode & 0o100 else trees.FILE
        content = os.fsencode(files.read_text(top, path))
    algorithm = "sha1" if len(entry.id) == 40 else "sha256"
    return entry == (
        mode,
        hashlib.new(algorithm, b"blob %d\0" % len(content) + content).hexdigest(),
    )


def _owners(repository: Repository, path: str, commit: str | None = None) -> Repository | None:
    """The owner's checkout of a submodule, if they have one with the commit."""
    place = repository.top / path
    if not (files.is_reachable(repository.top, f"{path}/.git") and (place / ".git").exists()):
        return None
    with suppress(GitError):
        owners = Repository(place, repository.environment, **repository.git.variables)
        if commit is None or owners.git.resolve(f"{commit}^{{commit}}"):
            return owners
    return None


def _stores(repository: Repository, path: str) -> list[Path]:
    owners = _owners(repository, path)
    return [owners.objects] if owners else []


def _git_directory(top: Path, path: str) -> Path | None:
    """That of a submodule in a copy, unless it lies outside the copy."""
    inside = f"{path}/.git"
    if pointer := files.read_text(top, inside, 4096).removeprefix("gitdir: ").strip():
        inside = os.path.normpath(os.path.join(path, pointer))
    within = not (os.path.isabs(inside) or inside.startswith(".."))
    return top / inside if within and files.is_reachable(top, f"{inside}/HEAD") else None
