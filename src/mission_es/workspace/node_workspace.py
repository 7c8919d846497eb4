"""One node's work: given a copy, saved under its ref, and handed down to its children.

Every step can be cut short and done again.
"""

import os
import uuid
from contextlib import suppress
from typing import NamedTuple

from mission_es.config.settings import Settings
from mission_es.domain.state import Node
from mission_es.domain.text import one_line
from mission_es.domain.values import Kept
from mission_es.processes.sweep import MARKER
from mission_es.workspace import files, history, kept, merging, remarks, trees
from mission_es.workspace.branch import Branch, Refs
from mission_es.workspace.capture import Captured, capture
from mission_es.workspace.git import GitError
from mission_es.workspace.merging import Conflicts
from mission_es.workspace.mission_workspace import MissionWorkspace
from mission_es.workspace.private_copy import PrivateCopy
from mission_es.workspace.record import RoundRecord
from mission_es.workspace.saving import Saved, Saver, work_branch

REMOVED = "The copy was removed before its last round's work could be saved."


class Opened(NamedTuple):
    copy: PrivateCopy
    is_new: bool
    """The copy has nothing of an earlier round, and needs its set-up."""
    conflicts: Conflicts | None
    last_round: RoundRecord
    left: tuple[Kept, ...]


class Standing(NamedTuple):
    """Where a node's work is, between rounds."""

    ref: str
    commit: str
    is_unmerged: bool
    left: tuple[Kept, ...]


class NodeWorkspace:
    """Its methods block, and are called through a `Fence`.

    `marker` lets a later engine end the git commands of this one.
    """

    def __init__(self, settings: Settings, node: Node, marker: str = "") -> None:
        self.node, self.mission = node, MissionWorkspace.of(settings, node.mission)
        self.repository = self.mission.repository.with_variables(**{MARKER: marker})
        self.branch = Branch(node.mission, self.repository)
        self.ref = self.branch.node_ref(node.id)
        self.kept_files = kept.KeptFiles(self.mission.home, node.mission.id, node.id)
        self._git, self._pool = self.branch.git, self.mission.pool
        self._record_file = self._pool.record_file(node.id)
        self.path = self._pool.place / node.id / "work"
        """Where the node's copy is, whenever it has one."""
        self._start = ""

    @property
    def record(self) -> RoundRecord:
        return RoundRecord.load(self._record_file) or RoundRecord()

    # A round.

    def open(self) -> Opened:
        """Get a copy with the node's work and all that is on the branch."""
        self.save(deliberate=False)
        self._pool.give_back(self.node.id, self.node)
        refs = self.branch.read(self.node.id, *(above.id for above in self.node.chain()))
        if {refs.ids.get(self.branch.ref), refs.ids.get(self.branch.latest)} != {refs.tip}:
            self.branch.advance(refs.tip, refs.tip)
        work = refs.ids.get(self.ref)
        start, conflicts = self._up_to_date(work or self._inherited(refs) or refs.tip, refs.tip)
        if start != (work or refs.tip):
            with self.mission.node_refs:
                self.branch.keep({self.ref: start})
        copy, is_own = self._take(self.node.id)
        if is_new := not (is_own and copy.update(start)):
            copy.start_afresh(start)
        self._start, held = start, refs.below(self.branch.kept_refs(self.node.id))
        given = {f"refs/{n}": id for n, id in held.items() if n.startswith(("heads/", "tags/"))}
        given |= {self.branch.ref: refs.tip, work_branch(self.branch): start}
        stashes = [id for name, id in sorted(held.items()) if name.startswith("stash/")]
        copy.give_git_directory(
            work_branch(self.branch), given, stashes, [*held.values(), *self.mission.followed_work]
        )
        return Opened(copy, is_new, conflicts, self.record, self.left(refs))

    def hand_over(self, opened: Opened, command_ran: bool) -> None:
        """What differs from the commit by now is the set-up's. What changes later is work."""
        opened.copy.note_generated(thorough=command_ran)
        if opened.is_new:
            self.kept_files.restore(opened.copy)
        read_only = self.node.mission.plan_unapproved and not self.node.attempts[-1].attached
        RoundRecord(self._start, True, opened.copy.generated, read_only).write(self._record_file)

    def save(self, deliberate: bool) -> Standing | None:
        """Save the copy if a worker has had it. `deliberate`: it ended its round itself."""
        record = self.record
        if not record.unsaved:
            return None
        if not (files.is_directory(self.path) and os.listdir(self.path)):
            self.note_lost(REMOVED)
            return None
        try:
            if not (found := self._capture(record)):
                return None
            copy, captured = found
            before, tree = self._git.tree(record.start), captured.tree
            if copy.snapshot.has_directory(merging.CONFLICTS):
                tree = merging.without_resolved(self._git, before, tree)
            with suppress(FileNotFoundError):
                began_ns = self._record_file.stat().st_mtime_ns
                self.kept_files.take_from_layers(copy, began_ns)
            if self.kept_files.update(copy, captured):
                copy.changes()
            with self.mission.node_refs:
                refs = self.branch.read(self.node.id, *(above.id for above in self.node.chain()))
                is_first_work = self.ref not in refs.ids
                saver = Saver(self.branch, self.node, copy, record.start, refs.tip)
                saved = saver.save(tree, captured.unmerged, deliberate)
                if record.read_only and saved.work != record.start:
                    saved = Saved(record.start, saved.named, [saved.work, *saved.set_aside])
                    tree = before
                self._keep(saved, record.start, refs)
        except BaseException:
            # The next try starts from the record, as after a crash.
            self._pool.abandon(self.node.id)
            raise
        notices = saved.notices | dict(map(remarks.worktree, captured.worktrees))
        summary = RoundRecord(dependency_trees=captured.dependency_trees, notices=notices)
        summary.write(self._record_file)
        self._pool.give_back(self.node.id, self.node)
        # The usual case, with no need to ask git: a first round that changed something.
        if is_first_work and self.ref in refs.ids and tree != before:
            return Standing(self.ref, saved.work, True, self.left(refs))
        return self.standing(refs)

    def note_lost(self, how: str) -> None:
        RoundRecord(lost=how).write(self._record_file)
        self._pool.abandon(self.node.id)
        files.discard(self._pool.place / self.node.id)

    def has_record(self) -> bool:
        return RoundRecord.load(self._record_file) is not None

    def give_back_unused(self) -> None:
        """For a copy that never reached its worker, and whose set-up may be half done."""
        if not self.record.unsaved:
            self.give_back(self.node.id)

    # Between rounds.

    def standing(self, refs: Refs | None = None) -> Standing:
        refs = refs or self.branch.read(self.node.id, *(above.id for above in self.node.chain()))
        work, is_unmerged = refs.ids.get(self.ref), False
        if work:
            # What it took over from its parent is the parent's, and is saved there.
            inherited = self._inherited(refs)
            if inherited and self._git.contains(work, inherited):
                without = merging.merge(self.branch, inherited, refs.tip).tree
                is_unmerged = merging.merge(self.branch, work, refs.tip).tree != without
            else:
                is_unmerged = merging.adds_to(self.branch, work, refs.tip)
        if work and is_unmerged:
            return Standing(self.ref, work, True, self.left(refs))
        return Standing(self.branch.latest, refs.tip, False, self.left(refs))

    def left(self, refs: Refs) -> tuple[Kept, ...]:
        prefix = self.branch.kept_refs(self.node.id)
        return (*self.kept_files.named(), *kept.named_refs(prefix, refs.below(prefix)))

    def work_refs(self, refs: Refs) -> list[str]:
        """Those that are needed only until the node's work is merged."""
        splits = f"{self.branch.split_refs(self.node.id)}/"
        return [ref for ref in refs.ids if ref == self.ref or ref.startswith(splits)]

    def forget_work(self) -> None:
        self.branch.forget(self.work_refs(self.branch.read(self.node.id)))

    def close(self) -> None:
        """Once the node has ended and its work is saved."""
        self._pool.give_back(self.node.id)
        self._record_file.unlink(missing_ok=True)

    # Checks.

    def check_copy(self, commit: str) -> PrivateCopy:
        """A copy with exactly the commit. Call `give_back` with its directory's name afterwards."""
        name = f"check-{uuid.uuid4().hex[:8]}"
        copy, _ = self._take(name)
        try:
            copy.start_afresh(commit)
            copy.give_git_directory(commit, {})
        except BaseException:
            self._pool.give_back(name)
            raise
        return copy

    def give_back(self, name: str) -> None:
        """Return a copy that holds no work, noting what must go before its next use."""
        if copy := self._pool.in_use(name):
            try:
                copy.changes()
            except Exception:
                copy.reusable = False
            self._pool.give_back(name)

    def _take(self, name: str) -> tuple[PrivateCopy, bool]:
        return self._pool.take(name, self.repository, confined=bool(self.node.worker.sandbox))

    def _capture(self, record: RoundRecord) -> tuple[PrivateCopy, Captured] | None:
        """None if git can't take the files. They are kept, so that the node can go on afresh."""
        if copy := self._pool.in_use(self.node.id):
            copy.repository = self.repository
            with suppress(GitError, OSError):  # the engine's own index may be damaged
                return copy, capture(copy)
        copy = self._adopt(record)
        try:
            return copy, capture(copy)
        except (GitError, OSError) as error:
            self.kept_files.take_whole(self.path, len(self.node.attempts))
            reason = self.mission.screen.masked(one_line(str(error), 300)).rstrip(".")
            self.note_lost(f"Git could not save the files of the copy's last round: {reason}.")
            return None

    def _adopt(self, record: RoundRecord) -> PrivateCopy:
        if not self._git.resolve(f"{record.start}^{{tree}}"):
            # A restored state directory can be older than the repository's last `git gc`.
            record.start = self.branch.base
        copy = PrivateCopy(self.repository, self._pool.place / self.node.id)
        copy.adopt(record.start, record.generated)
        self._pool.adopt(self.node.id, copy)
        return copy

    def _keep(self, saved: Saved, start: str, refs: Refs) -> None:
        """Move the node's refs, in git and in `refs`, so that no saved work becomes unreachable."""
        git, current = self._git, refs.ids.get(self.ref)
        if current and current != start and not git.contains(saved.work, current):
            # The ref has moved since the round began: a save was repeated, or a backup restored.
            merged = merging.merge(self.branch, saved.work, current)
            if git.contains(current, saved.work):
                saved.work = current
            elif merged.clean:
                saved.work = git.commit(merged.tree, [saved.work, current], self._draft("Update"))
            else:
                saved.set_aside.append(current)
        prefix = self.branch.kept_refs(self.node.id)
        held = refs.below(prefix)
        wanted = {f"commit/{id[:12]}": id for id in saved.set_aside} | (saved.named or {})
        if saved.named is not None:
            stale = [f"{prefix}/{n}" for n in held.keys() - wanted.keys() if n[:7] != "commit/"]
            self.branch.forget(stale)
            for ref in stale:
                del refs.ids[ref]
        moves = {f"{prefix}/{name}": id for name, id in wanted.items() if held.get(name) != id}
        if saved.work != (current or refs.tip):
            moves[self.ref] = saved.work
        self.branch.keep(moves)
        refs.ids.update(moves)

    def _up_to_date(self, work: str, tip: str) -> tuple[str, Conflicts | None]:
        git = self._git
        if git.contains(tip, work):
            return tip, None
        merged = merging.merge(self.branch, work, tip)
        tree = merging.with_both_sides(self.branch, merged, work, tip)
        past = history.read(git, self.node.id, work, tip)
        changed = trees.changes(git, tip, tree)
        conflicts = merging.unresolved(
            self.branch, tip, tree, changed, past.unmerged, merged.account
        )
        if git.contains(work, tip):
            return work, conflicts
        if not (past.own or past.shared) and tree == git.tree(tip):
            return tip, None
        # With the tip first, a worker's `git reset HEAD~` takes back only its own work.
        return git.commit(tree, [tip, work], self._draft("Update")), conflicts

    def _inherited(self, refs: Refs) -> str | None:
        """What the nearest ancestor had done when it split. It reaches the branch with a child."""
        for above in reversed(self.node.chain()):
            if work := refs.ids.get(self.branch.node_ref(above.id)):
                split = refs.ids.get(f"{self.branch.split_refs(above.id)}/{work}")
                return split or self._split(above)
        return None

    def _split(self, parent: Node) -> str | None:
        """Make the commit that the parent's children start from, without what may not land."""
        git, branch, screen = self._git, self.branch, self.mission.screen
        ref, splits = branch.node_ref(parent.id), branch.split_refs(parent.id)
        with self.mission.node_refs:
            refs = branch.read(parent.id)
            work = refs.ids.get(ref)
            if work is None or git.contains(refs.tip, work):
                return None
            if made := refs.ids.get(f"{splits}/{work}"):  # by a sibling, a moment ago
                return made
            bases = git("merge-base", "--all", work, refs.tip).split()
            changed = trees.changes(git, bases[0], work)
            held_back = screen.in_work(self.repository, bases[0], work, changed)
            originals = {change.path: change.old for change in changed if change.path in held_back}
            # A choice between two sides is the parent's to make, when it runs again.
            tree = trees.edited(git, git.tree(work), originals | {merging.CONFLICTS: None})
            past = history.read(git, parent.id, work, refs.tip)
            is_clean = (
                past.own and screen.in_history(self.repository, refs.tip, past.own, tree) is None
            )
            heads = [*past.shared, *(past.own if is_clean else ())]
            title = one_line(parent.title, 50)
            message = f"Begin: {title}\n\n{history.SPLIT}: {parent.id}\n"
            split = git.commit(tree, history.parents(git, bases, heads), message)
            # From now on the parent's work is its difference from what the children were given.
            draft = history.draft_message(f"Work on: {title}", parent.id)
            work = git.commit(git.tree(work), [work, split], draft)
            branch.keep({ref: work, f"{splits}/{work}": split})
            return split

    def _draft(self, verb: str) -> str:
        return history.draft_message(f"{verb}: {one_line(self.node.title, 60)}", self.node.id)
