"""Making one commit of what a worker left in its copy, wherever it left HEAD.

The files say what the worker wants, but only in relation to the commit that they are based on. On
an older commit they lack later work, which is a choice only if the worker rewound its own branch
and then ended its round itself. Otherwise it was just looking, and nothing is undone.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from mission_es.domain.state import Node
from mission_es.domain.text import one_line
from mission_es.workspace import history, ignored, merging, trees, worker_git
from mission_es.workspace.branch import RESULT, Branch
from mission_es.workspace.private_copy import PrivateCopy

SHOWN_PATHS = 10


def work_branch(branch: Branch) -> str:
    """The branch that a worker finds checked out. It exists only in the copy."""
    return f"{branch.ref}-work"


@dataclass(slots=True)
class Saved:
    work: str
    named: dict[str, str] | None
    """The worker's stashes, branches and tags by their names below `kept`. None: not known."""
    set_aside: list[str] = field(default_factory=list)
    """Commits whose changes are not in the work."""
    notices: dict[str, str] = field(default_factory=dict)


class Saver:
    def __init__(self, branch: Branch, node: Node, copy: PrivateCopy, start: str, tip: str) -> None:
        self._branch, self._git, self._node, self._copy = branch, branch.git, node, copy
        self._start, self._tip = start, tip

    def save(self, tree: str, unmerged: set[str], deliberate: bool) -> Saved:
        """`deliberate`: the worker ended its round itself."""
        git, start, refs = self._git, self._start, self._imported_refs()
        head, own = refs.head or start, refs.named.get(work_branch(self._branch), start)
        if head != start and git.ask("merge-base", head, start) is None:
            head = start  # it began a new history, as with `git init`, so only its files count
        line = own if git.contains(own, start) else start
        # The owner's branch at the same commit is as good a place to work as the worker's own.
        on_branch = refs.branch == work_branch(self._branch) or (
            self._branch.repository.refs.get(refs.branch or "") == start == own
        )
        if git.contains(head, line):
            saved = Saved(self._commit(tree, head, unmerged, refs.merging), None)
            if not deliberate:
                self._mind_older_files(saved)
        elif on_branch and deliberate:
            saved = self._rewound(tree, head, unmerged)
        else:
            visit, home = self._commit(tree, head, unmerged), self._mergeable(line, tree)
            saved = self._elsewhere(visit, home, on_branch, deliberate)
        # A reset in a round that was cut short may have been meant only for a moment.
        others = [*refs.abandoned, *(() if deliberate else refs.reset_from)]
        others += [own] * (own not in (head, line))
        saved.set_aside += (id for id in dict.fromkeys(others) if self._adds(id, saved.work))
        if refs.named:
            saved.named = self._named(refs, saved.work)
        return saved

    def _commit(self, tree: str, head: str, unmerged: set[str], merged: Sequence[str] = ()) -> str:
        """`merged` are the other sides of a merge that the worker has not committed."""
        git = self._git
        # A conflict that has no markers and that nobody touched would silently drop their side.
        if merged and unmerged - {change.path for change in trees.changes(git, head, tree)}:
            merged = ()
        if tree == git.tree(head) and not merged:
            return head
        return git.commit(tree, [head, *merged], self._message(unmerged=unmerged))

    def _mind_older_files(self, saved: Saved) -> None:
        """As after `git checkout main -- .`, which may have been meant only for a moment."""
        git, base = self._git, self._branch.base
        earlier = {change.path for change in trees.changes(git, base, self._start)}
        if undone := sorted(earlier - {c.path for c in trees.changes(git, base, saved.work)}):
            saved.set_aside.append(self._start)
            saved.notices[f"older files {self._start}"] = (
                f"Your last round was cut short while {listed(undone)} lacked all of the mission's "
                "work. Unless you mean to undo that work, get it back with "
                f"`git checkout {self._start[:12]} -- PATH`."
            )

    def _rewound(self, tree: str, head: str, unmerged: set[str]) -> Saved:
        """With the start as a parent, later merges see that its changes were taken out."""
        git, start = self._git, self._start
        message = self._message(reset=True, unmerged=unmerged)
        saved = Saved(git.commit(tree, [head, start], message), None)
        accepted = git.ask("merge-base", start, self._tip) or start
        if accepted != start:
            saved.set_aside.append(start)
        if git("rev-list", "-1", f"--grep=^{RESULT}: ", accepted, f"^{head}"):
            dropped = {change.path for change in trees.changes(git, head, accepted)}
            if undone := sorted(dropped - {c.path for c in trees.changes(git, head, tree)}):
                saved.notices[f"undone {accepted}"] = (
                    "You reset your branch, which undoes other nodes' accepted changes to "
                    f"{listed(undone)}. Unless you mean that, get them back with "
                    f"`git checkout {accepted[:12]} -- PATH`."
                )
        return saved

    def _mergeable(self, line: str, tree: str) -> str:
        """The worker's own commit, less what `git add --all` took in and the engine would not."""
        git, edits = self._git, {}
        changes = trees.changes(git, self._start, line)
        for path, _, new in changes:
            if new and new.mode == trees.SUBMODULE:  # it may be only a nested repository
                edits[path] = trees.entry_at(git, tree, path)
        added = (change.path for change in changes if not change.old)
        for root in ignored.installed_directories(added):
            if not trees.entry_at(git, self._start, root):
                edits[root] = None
        return self._commit(trees.edited(git, git.tree(line), edits), line, set())

    def _elsewhere(self, visit: str, line: str, on_branch: bool, deliberate: bool) -> Saved:
        git, saved = self._git, Saved(line, None)
        words = "Your last round ended with HEAD on a commit that lacks some of the work."
        merged = merging.merge(self._branch, visit, line)
        if merged.clean and merged.tree == git.tree(line):
            words += " Nothing was undone, and your working directory has the work again."
        elif merged.clean and (on_branch or deliberate):
            saved.work = git.commit(merged.tree, [line, visit], self._message())
            words += " Nothing was undone: what you changed there was merged with the rest."
        elif self._is_new(visit):
            saved.set_aside.append(visit)
            words += (
                " Your working directory has the work again. What you changed there is NOT part "
                f"of it; see `git show {visit[:12]}` and the commits before that."
            )
        else:
            words += " Your working directory has the work again."
        saved.notices[f"elsewhere {self._start}"] = words
        return saved

    def _imported_refs(self) -> worker_git.WorkerRefs:
        """The worker's refs, without those whose objects are missing or damaged."""
        repository, directory = self._branch.repository, self._copy.path / ".git"
        refs = worker_git.read_refs(directory)
        named = {n: id for n, id in refs.named.items() if n.startswith(("refs/heads", "refs/tags"))}
        earlier = [*refs.stashes, *refs.reset_from, *refs.abandoned, *refs.merging]
        ids = {*named.values(), *earlier, refs.head or self._start}
        sound = {self._start, self._tip, *repository.refs.values()}
        if unknown := ids - sound:
            temporary = self._copy.place / "objects"
            sound |= worker_git.import_commits(repository, directory, temporary, unknown)
        branches = (id for name, id in named.items() if name.startswith("refs/heads/"))
        for id in {*branches, *earlier, refs.head or ""} & unknown & sound:
            if self._git("cat-file", "-t", id) != "commit":
                sound.remove(id)
        return worker_git.WorkerRefs(
            refs.head if refs.head in sound else None,
            refs.branch,
            {name: id for name, id in named.items() if id in sound},
            [id for id in refs.stashes if id in sound],
            [id for id in refs.reset_from if id in sound],
            [id for id in refs.abandoned if id in sound],
            [id for id in refs.merging if id in sound],
        )

    def _named(self, refs: worker_git.WorkerRefs, work: str) -> dict[str, str]:
        """Those that hold something that is neither the owner's nor in the work."""
        branch, given = self._branch, self._branch.repository.refs
        named = {
            name.removeprefix("refs/"): id
            for name, id in refs.named.items()
            if id != given.get(name) and name != work_branch(branch)
            if name.startswith("refs/tags/") or self._adds(id, work)
        }
        for number, id in enumerate(refs.stashes):
            # A stash's third parent has untracked files, which a merge does not look at.
            if self._git.resolve(f"{id}^3") or merging.adds_to(branch, id, work):
                named[f"stash/{number:03}"] = id
        return named

    def _adds(self, commit: str, work: str) -> bool:
        known = commit in (self._start, self._tip)
        return not known and self._is_new(commit) and merging.adds_to(self._branch, commit, work)

    def _is_new(self, commit: str) -> bool:
        others = ("--not", self._tip, "--branches", "--tags", "--remotes")
        return bool(self._git("rev-list", "-1", commit, *others))

    def _message(self, reset: bool = False, unmerged: set[str] | None = None) -> str:
        subject = f"Work on: {one_line(self._node.title, 60)}"
        return history.draft_message(subject, self._node.id, reset, unmerged or ())


def listed(paths: list[str]) -> str:
    more = len(paths) - SHOWN_PATHS
    return ", ".join(paths[:SHOWN_PATHS]) + f" and {more} more" * (more > 0)
