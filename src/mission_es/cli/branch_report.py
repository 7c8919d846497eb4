"""What the closing report and `mission diff` say about a mission's work in the repository."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from mission_es.domain.text import one_line

if TYPE_CHECKING:
    from mission_es.client.session import OwnerSession
    from mission_es.queries.changes import Changes

MAX_LISTED = 10
SAVING_LIMIT_S, POLL_S = 60, 0.1
_KEPT = {
    "ignored": "{0}, which git ignores or a compiler wrote",
    "submodule": "{0}, inside a submodule",
    "repository": "the history of the nested repository {0}",
    "copy": "files that git could not save",
}


def final_changes(session: OwnerSession, id: str) -> Changes:
    """A failed mission's workers may still be stopping, and their work is saved only then."""
    give_up_at = time.monotonic() + SAVING_LIMIT_S
    while True:
        changes: Changes = session.read("changes", id=id)
        if not (changes["saving"] and session.running_engine() and time.monotonic() < give_up_at):
            return changes
        time.sleep(POLL_S)


def warnings(changes: Changes, most: int | None = MAX_LISTED) -> Iterator[str]:
    """What to read before trusting the work."""
    if changes["check_changes"]:
        yield "The work changed what checks it:"
        lines = [
            f"  {each['path']} ({each['change']}). "
            + (f"{each['node']} says: {each['reason']}" if each["reason"] else "No reason given.")
            for each in changes["check_changes"]
        ]
        yield from first(lines, most, _the_rest(changes))
    if changes["configuration"]:
        yield "It changed settings that your own tools will obey after a merge:"
        lines = [f"  {path}" for path in changes["configuration"]]
        yield from first(lines, most, _the_rest(changes))


def review(changes: Changes, is_done: bool, trial: Iterable[str]) -> Iterator[str]:
    """`trial` says how the check did before the work."""
    if changes["files"]:
        yield f"On the branch {changes['branch']}:"
        yield from files(changes, MAX_LISTED)
        if changes["check"]:
            verdict = "passed on it" if changes["passed"] else "has NOT passed on it"
            yield f"The check `{one_line(changes['check'], 80)}` {verdict}."
        yield from trial
        yield f"To review it: mission diff {changes['id']}"
        if is_done:
            yield f"To take it: mission land {changes['id']}"
        else:
            yield f"To take it: git merge {changes['ahead'] or changes['branch']}"
    else:
        yield f"No file is changed on the branch {changes['branch']}."
        yield from trial
    yield from left_over(changes)


def files(changes: Changes, most: int | None) -> Iterator[str]:
    every = changes["files"]
    lines = [
        f"  {file['was'] + ' => ' if file['was'] else ''}{file['path']}  "
        + ("binary" if file["added"] is None else f"+{file['added']} -{file['removed']}")
        for file in every
    ]
    yield from first(lines, most, "files")
    added, removed = (sum(file[name] or 0 for file in every) for name in ("added", "removed"))
    yield f"  {len(every)} file{'s' * (len(every) != 1)} changed, +{added} -{removed}"


def left_over(changes: Changes, most: int | None = MAX_LISTED) -> Iterator[str]:
    """Work that is not on the branch."""
    if changes["ahead"]:
        moved = "was checked out or changed meanwhile, so it was not moved"
        what = "is gone" if changes["branch_is_gone"] else moved
        yield (
            f"The branch {changes['branch']} {what}. "
            f"All of the mission's work is at {changes['ahead']}."
        )
    lines = [
        f"Not merged: {node['id']} {one_line(node['title'], 60)}, kept at {node['ref']}; "
        f"see `mission diff {node['id']} --own`."
        for node in changes["unmerged"]
    ]
    yield from first(lines, most, _the_rest(changes))
    lines = [
        f"Not merged: {_describe_kept(kept['kind'], kept['name'])}"
        f", left by {kept['id']} and kept at {kept['place']}"
        for kept in changes["kept"]
    ]
    yield from first(lines, most, _the_rest(changes))


def _describe_kept(kind: str, name: str) -> str:
    if kind == "ignored" and name.endswith("/"):  # the directory's other files may well be merged
        return f"files in {name} that git ignores or a compiler wrote"
    return _KEPT.get(kind, "the {1} {0}").format(name, kind)


def first(lines: Sequence[str], most: int | None, others: str) -> Iterator[str]:
    yield from lines[:most]
    if most is not None and len(lines) > most:
        yield f"  and {len(lines) - most} more {others}"


def _the_rest(changes: Changes) -> str:
    return f"of these; see `mission diff {changes['id']} --stat`"
