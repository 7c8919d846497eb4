"""What `run` and `wait` say when a mission begins and when it has ended."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from mission_es.cli import tree
from mission_es.domain.refusal import Refusal
from mission_es.domain.text import one_line

if TYPE_CHECKING:
    from mission_es.client.session import Session

MAX_LISTED = 10
MAX_NAMED = 5


def opening(session: Session, mission: tree.View) -> Iterator[str]:
    if mission["sandbox"]:
        yield "It runs in a sandbox, without your other files, your secrets or the network."
    elif mission["worker"].startswith("agent"):
        yield "It runs with no sandbox, as you."
    if not mission["branch"]:
        if mission["worker"].startswith("agent"):
            yield f"It works in {mission['directory']} itself, with no branch of its own."
        return
    yield f"It works on the branch {mission['branch']}; your checkout stays as it is."
    try:
        paths = session.read("uncommitted", id=mission["id"])
    except Refusal as refusal:
        yield f"It won't see uncommitted changes, if you have any. {refusal}"
        return
    if paths:
        more = f" and {len(paths) - MAX_NAMED} more" * (len(paths) > MAX_NAMED)
        yield (
            f"Warning: it won't see your uncommitted changes: {', '.join(paths[:MAX_NAMED])}"
            f"{more}. If it needs them, cancel it, commit them and run it again."
        )


def closing(session: Session, mission: tree.View) -> Iterator[str]:
    id = mission["id"]
    verb = "is done" if mission["status"] == "done" else "failed"
    yield f"Mission {id} {verb}: {tree.totals(mission)}."
    below = [node for node in mission["nodes"] if node["id"] != id]
    for status in ("done", "failed"):
        lines = [
            f"  {status}: {node['id']} {one_line(node['title'], 60)}: "
            + one_line(node["result"], 100 if status == "done" else 300)
            for node in sorted(below, key=lambda node: node["depth"])
            if node["status"] == status
        ]
        yield from _first(lines, MAX_LISTED, f"{status}; see `mission show {id}`")
    if any(node["status"] == "failed" for node in mission["nodes"]):
        yield f"For the cause: mission why {id}"
    if mission["status"] == "failed":
        yield f"To run what failed again: mission retry {id}"
    if mission["branch"]:
        try:
            yield from _review(session.read("changes", id=id))
        except Refusal as refusal:
            yield refusal.message
    yield from trial(mission)
    yield from blocked(mission)


def trial(mission: tree.View) -> Iterator[str]:
    """How the check did before any work, for comparison."""
    if before := mission["trial"]:
        how = {"passed": "passed", "failed": "failed already", "unable": "could not start"}
        error = f" {one_line(before['error'], 300)}" if before["error"] else ""
        yield f"On the starting commit, the check {how[before['outcome']]}.{error}"


def blocked(mission: tree.View) -> Iterator[str]:
    if entries := mission["blocked"][:MAX_LISTED]:
        line = json.dumps(entries, ensure_ascii=False)
        yield f"The sandbox blocked something. To allow it, put in mission.toml: allow = {line}"


def _review(changes: tree.View) -> Iterator[str]:
    if changes["files"]:
        yield f"On the branch {changes['branch']}:"
        yield from files(changes, MAX_LISTED)
        if changes["check"]:
            verdict = "passed on it" if changes["passed"] else "has NOT passed on it"
            yield f"The check `{one_line(changes['check'], 80)}` {verdict}."
        yield f"To review it: mission diff {changes['id']}"
        yield f"To take it: git merge {changes['ahead'] or changes['branch']}"
    else:
        yield f"No file is changed on the branch {changes['branch']}."
    yield from left_over(changes)


def files(changes: tree.View, most: int) -> Iterator[str]:
    every = changes["files"]
    lines = [
        f"  {file['was'] + ' => ' if file['was'] else ''}{file['path']}  "
        + ("binary" if file["added"] is None else f"+{file['added']} -{file['removed']}")
        for file in every
    ]
    yield from _first(lines, most, "files")
    added, removed = (sum(file[name] or 0 for file in every) for name in ("added", "removed"))
    yield f"  {len(every)} file{'s' * (len(every) != 1)} changed, +{added} -{removed}"


def left_over(changes: tree.View) -> Iterator[str]:
    """Work that is not on the branch."""
    if changes["ahead"]:
        yield (
            f"{changes['branch']} was checked out or changed meanwhile, so it was not moved. "
            f"All of the mission's work is at {changes['ahead']}."
        )
    lines = [
        f"Not merged: {node['id']} {one_line(node['title'], 60)}, kept at {node['ref']}; "
        f"see `mission diff {node['id']} --own`."
        for node in changes["unmerged"]
    ]
    yield from _first(lines, MAX_LISTED, "not merged")


def _first(lines: Sequence[str], most: int, others: str) -> Iterator[str]:
    yield from lines[:most]
    if len(lines) > most:
        yield f"  and {len(lines) - most} more {others}"
