"""A work tree of the project in the state directory, with a git directory of its own.

A copy passes from node to node, since a fresh checkout of a large project is slow. It remembers
each path that anything but git has written, and those are deleted before the next node gets it.

    work/       the files, and the worker's `.git`
    scratch/    the sandbox's layers and temporary files
    index       the engine's own index of `work`
    empty/      where Git LFS runs
"""

import hashlib
import os
import stat
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from mission_es.workspace import files, git_directory, ignored, submodules, trees
from mission_es.workspace.git import Git, GitError, nul_terminated
from mission_es.workspace.mounts import layer_for
from mission_es.workspace.repository import Repository
from mission_es.workspace.snapshot import Differences, Snapshot

HASHED_BYTES = 256 * 1024
TRUSTED_IDLE_S = 2
"""A copy that lay unused for longer has every file looked at before it is used again."""


class PrivateCopy:
    def __init__(self, repository: Repository, place: Path) -> None:
        self.repository, self.place = repository, place
        self.objects: git_directory.ObjectSource = git_directory.all_objects
        self.tree = ""
        """The git tree that the engine's index holds."""
        self.tracked: set[str] = set()
        self.submodules: dict[str, str] = {}
        """The commit of each, by its path."""
        self.generated: dict[str, str] = {}
        """The fingerprint of each path as the set-up left it, where that is not as committed."""
        self.edited: set[str] = set()
        """The paths that the node's workers have written or removed."""
        self.reusable = True
        """False once the files are no longer known to match the index."""
        self.snapshot = Snapshot()
        self.submodule_stores: dict[Path, str] = {}
        """The objects that its submodules borrow, as in `borrowed`."""
        self._own_stores: dict[Path, str] = {}
        self._foreign = Differences()
        """All that anything but git has changed."""
        self._seen_at = 0.0
        self._index_changed_ns = 0

    @property
    def project(self) -> Path:
        """The top of the owner's checkout."""
        return self.repository.top

    @property
    def path(self) -> Path:
        """The copy's work tree. All that is below it, `.git` too, is the worker's to write."""
        return self.place / "work"

    @property
    def scratch(self) -> Path:
        """For the sandbox's layers and temporary files. Emptied when the copy changes hands."""
        return self.place / "scratch"

    @property
    def borrowed(self) -> Mapping[Path, str]:
        """The directories that the copy's git reads, and where in `path` to mount each."""
        return self._own_stores | self.submodule_stores

    @property
    def git(self) -> Git:
        return self.repository.work_tree_git(self.path, self.place / "index", self.place / "empty")

    @property
    def index_was_written(self) -> bool:
        """Whether the worker's index may differ from the one that it was given."""
        with suppress(OSError):
            return (self.path / ".git/index").lstat().st_ctime_ns != self._index_changed_ns
        return True

    @contextmanager
    def index_trusted(self, trusted: bool = True) -> Iterator[None]:
        """For one git command that writes the index, while no tracked file has unstaged work.

        Git reads again every file that is no older than its index, in case it was edited in that
        same second. After a checkout that is most files. A later time on the index spares it that.
        """
        index = self.place / "index"
        before = index.stat()
        later_ns = before.st_mtime_ns + 2 * 10**9 * trusted
        os.utime(index, ns=(before.st_atime_ns, later_ns))
        try:
            yield
        finally:
            if index.stat().st_mtime_ns == later_ns:  # git had nothing to write
                os.utime(index, ns=(before.st_atime_ns, before.st_mtime_ns))

    def directory_for(self, directory: str) -> str:
        """The place in the copy that stands for a directory of the owner's checkout."""
        inside = os.path.relpath(os.path.realpath(directory), self.project)
        if not files.make_parents(self.path, f"{inside}/any"):
            raise GitError(f"{inside} is no longer a directory in the mission's work.")
        return str(self.path / inside)

    # Putting a commit in it.

    def start_afresh(self, commit: str) -> None:
        """Hold exactly the commit, and nothing of whoever had the copy before."""
        if not self._reset(commit):
            self._check_out(commit)
        self.scratch.mkdir()
        self.generated, self.edited, self._foreign = {}, set(), Differences()
        self._look(thorough=False)
        self.submodule_stores = submodules.populate(
            self.repository, self.objects, self.path, self.submodules, self.place
        )

    def update(self, commit: str) -> bool:
        """Move to the commit and keep all untracked files. False if it must start afresh."""
        try:
            return self._update(commit)
        except (GitError, OSError):
            self.reusable = False
            return False

    def give_git_directory(
        self,
        head: str,
        refs: Mapping[str, str],
        stashes: Sequence[str] = (),
        unnamed: Iterable[str] = (),
    ) -> None:
        """`unnamed` are commits that the worker is told of, and that none of its refs leads to."""
        directory, index = self.path / ".git", self.place / "index"
        every = {**self.repository.refs, **refs}
        others = [*every.values(), *stashes, *unnamed]
        stores = self.objects(self.repository, every.get(head, head), others)
        own = git_directory.write(directory, self.repository, stores, head, index, every, stashes)
        self._own_stores = {store: f".git/{place}" for store, place in own.items()}
        self._index_changed_ns = (directory / "index").lstat().st_ctime_ns

    def adopt(self, commit: str, generated: dict[str, str]) -> None:
        """Take over a copy in which an earlier engine's worker began from the commit."""
        self.generated, self.reusable = generated, False
        files.delete(self.place / "index.lock")
        (self.place / "empty").mkdir(exist_ok=True)
        try:
            self.git("read-tree", "--reset", commit)
        except GitError:
            files.delete(self.place / "index")
            self.git("read-tree", commit)
        self._read_index(commit)

    # Seeing what others did to it.

    def note_generated(self, thorough: bool) -> None:
        """What has changed by now is the set-up's. `thorough`: a command may have edited files."""
        found = self.changes(thorough=thorough)
        paths = found.written | found.removed
        self.generated |= {p: self.fingerprint(p) for p in paths if not self.submodule_of(p)}

    def changes(self, *, thorough: bool = True) -> Differences:
        """What was done to the files since the last look."""
        found = self._look(thorough=thorough)
        self._foreign.written |= found.written
        self._foreign.removed |= found.removed
        self._foreign.directories |= found.directories
        return found

    def layers(self) -> dict[str, Path]:
        """Where a worker's writes to the owner's overlaid directories went, except dependencies."""
        places = {
            path: layer_for(self.scratch, self.project / path) / "upper"
            for path in self.snapshot.empty_directories()
            if ignored.kind_of(os.path.basename(path), self.project / path) != "dependency"
        }
        return {path: place for path, place in places.items() if files.is_directory(place)}

    def fingerprint(self, path: str) -> str:
        if path not in self.snapshot:
            return "absent"
        if path.endswith("/"):
            return "directory"
        return fingerprint(self.path, path)

    def submodule_of(self, path: str) -> str | None:
        above = trees.directories_above(path) if self.submodules else ()
        return next((each for each in above if each in self.submodules), None)

    def ignore_rules(self, paths: Iterable[str]) -> dict[str, str]:
        """The pattern that decides each path, if one does. One that un-ignores begins with `!`."""
        # The prefix keeps git from reading a leading colon as pathspec magic.
        if not (feed := nul_terminated(f"./{path}" for path in paths)):
            return {}
        printed = self.git.ask(
            "check-ignore", "--no-index", "--verbose", "-z", "--stdin", feed=feed
        )
        fields = (printed or "").split("\0")
        return {path[2:]: rule for rule, path in zip(fields[2::4], fields[3::4], strict=True)}

    def _look(self, *, thorough: bool) -> Differences:
        @cache
        def tracked_directories() -> set[str]:
            parents = {path[: path.rfind("/") + 1] + "any" for path in self.tracked}
            return {above for path in parents for above in trees.directories_above(path)}

        def is_opaque(path: str) -> bool:
            """Dependencies and caches are never work, and can hold more files than the project."""
            place, name = self.path / path, path.rpartition("/")[2]
            if name == ".git":
                return True
            if ignored.kind_of(name, place) not in ("dependency", "cache"):
                return False
            if path in tracked_directories() or path in self.submodules:
                return False
            if name in ignored.TOOL_CACHES or os.path.lexists(place / ignored.CACHE_TAG):
                return True
            rule = self.ignore_rules([path]).get(path, "")
            if ignored.is_installed(place):
                committed = ignored.INSTALL_DIRECTORIES.intersection(path.split("/")[:-1])
                return not (committed or (rule.startswith("!") and name in rule))
            # Only of a directory that is itself ignored can no part be un-ignored.
            return rule[:1] not in ("", "!") and name not in ignored.ANYONES_NAMES

        found = self.snapshot.update(self.path, is_opaque, thorough=thorough)
        self._seen_at = time.monotonic()
        return found

    # Writing its files.

    def _reset(self, commit: str) -> bool:
        """Undo what the last user did, and move to the commit. False if that can't be done."""
        try:
            changes = self._changes_to(commit)
            foreign = self._foreign.written | self._foreign.removed
            if changes is None or any(map(_shapes_checkout, foreign)):
                return False
            for name in {*os.listdir(self.place), "work/.git"} - {"work", "index"}:
                files.delete(self.place / name)
            (self.place / "empty").mkdir()
            self._delete(foreign)
            self._restore_directories(self._foreign.directories)
            self._apply(commit, changes, (foreign & self.tracked) | self.submodules.keys())
        except (GitError, OSError, RecursionError):
            return False
        return True

    def _update(self, commit: str) -> bool:
        changes = self._changes_to(commit)
        if changes is None or any(
            f"{above}/" in self.snapshot
            for change in changes
            for above in trees.directories_above(change.path)
        ):
            return False
        self._apply(commit, changes, ())
        for change in changes:
            self.generated.pop(change.path, None)
        self._look(thorough=False)
        return True

    def _changes_to(self, commit: str) -> list[trees.Change] | None:
        """The files to write to get to the commit. None if only a fresh checkout will do."""
        if not (self.tree and self.reusable and self._is_intact()):
            return None
        changes = trees.changes(self.repository.git, self.tree, commit)
        modes = {entry.mode for _, old, new in changes for entry in (old, new) if entry}
        if trees.SUBMODULE in modes or any(_shapes_checkout(change.path) for change in changes):
            return None
        return changes

    def _is_intact(self) -> bool:
        if not (files.is_directory(self.path) and (self.place / "index").is_file()):
            return False
        thorough = time.monotonic() - self._seen_at > TRUSTED_IDLE_S
        found = self.changes(thorough=thorough)
        self.reusable = not (found.written or found.removed)
        return self.reusable

    def _check_out(self, commit: str) -> None:
        self.reusable, self.snapshot = False, Snapshot()
        files.discard(self.place)
        for directory in (self.path, self.place / "empty"):
            directory.mkdir(parents=True)
        self.path.chmod(self._directory_mode())
        self.git("read-tree", "--reset", "-u", commit)
        self._read_index(commit)
        self.reusable = True

    def _read_index(self, commit: str) -> None:
        lines = self.git.paths("ls-files", "--stage")
        self.tree = self.repository.git.tree(commit)
        self.tracked = {line.partition("\t")[2] for line in lines}
        links = (line.partition("\t") for line in lines if line.startswith(trees.SUBMODULE))
        self.submodules = {path: header.split()[1] for header, _, path in links}
        self.tracked -= self.submodules.keys()

    def _apply(self, commit: str, changes: list[trees.Change], missing: Iterable[str]) -> None:
        self.reusable, git = False, self.git
        gone = {change.path for change in changes if not change.new}
        self._delete(gone)
        new = {change.path: change.new for change in changes if change.new}
        if changes:
            lines = [f"0 {'0' * len(commit)}\t{path}" for path in gone]
            lines += (f"{entry.mode} {entry.id}\t{path}" for path, entry in new.items())
            with self.index_trusted():
                git.paths("update-index", "--index-info", feed=lines)
            self.tree = git.tree(commit)
        if wanted := {*missing, *new} - gone:
            with self.index_trusted():
                git.paths("checkout-index", "--force", "--index", "--stdin", feed=sorted(wanted))
        self.tracked -= gone
        self.tracked.update(new)
        self.reusable = True

    def _delete(self, paths: Iterable[str]) -> None:
        """Only what the snapshot has, so never through a link. Directories left empty go too."""
        present = [path for path in paths if path in self.snapshot]
        for path in present:
            files.delete(self.path / path)
        emptied = {above for path in present for above in trees.directories_above(path)}
        for directory in sorted(emptied, reverse=True):
            with suppress(OSError):
                if files.is_reachable(self.path, directory):
                    (self.path / directory).rmdir()

    def _restore_directories(self, directories: Iterable[str]) -> None:
        """Remove those that are empty, and give the others the mode that git gives them."""
        for directory in sorted(directories, reverse=True):
            place = self.path / directory
            if not files.is_reachable(self.path, os.path.join(directory, "any")):
                continue
            if directory and not os.listdir(place):
                place.rmdir()
                continue
            if hasattr(os, "listxattr"):
                with suppress(OSError):
                    for name in os.listxattr(place):
                        if not name.startswith("security."):
                            os.removexattr(place, name)
            if stat.S_IMODE(place.stat().st_mode) != self._directory_mode():
                place.chmod(self._directory_mode())

    def _directory_mode(self) -> int:
        environment = self.repository.environment
        return 0o700 | (0o777 & ~(environment.umask if environment else 0o022))


def fingerprint(top: Path, path: str) -> str:
    """Equal for a small file that is only written again as it was, as builds often do."""
    status = (top / path).lstat()
    if stat.S_ISLNK(status.st_mode):
        return f"link {os.readlink(top / path)}"
    if status.st_size > HASHED_BYTES:
        return f"{status.st_mode:o} {status.st_size} {status.st_mtime_ns}"
    digest = hashlib.sha256(os.fsencode(files.read_text(top, path)))
    return f"{status.st_mode:o} {digest.hexdigest()}"


def _shapes_checkout(path: str) -> bool:
    """Attributes decide how git writes other files, which it would not write again."""
    return path.rpartition("/")[2] == ".gitattributes"
