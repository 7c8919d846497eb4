"""What `run` and `wait` say when a mission begins and when it has ended."""

from __future__ import annotations

import glob
import json
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from mission_es.cli import branch_report, tree
from mission_es.cli.branch_report import MAX_LISTED, first
from mission_es.config.private_files import kept_directory
from mission_es.domain import access
from mission_es.domain.quantities import format_duration
from mission_es.domain.refusal import Refusal
from mission_es.domain.text import one_line

if TYPE_CHECKING:
    from mission_es.client.session import OwnerSession
    from mission_es.domain.view_types import MissionView

MAX_NAMED = 5


def opening(session: OwnerSession, mission: MissionView) -> Iterator[str]:
    if mission["sandbox"]:
        yield "It runs in a sandbox, without your other files, your secrets or the network."
    elif mission["worker"].startswith("agent"):
        yield "It runs with no sandbox, as you."
    if mission["worker"].startswith("agent"):
        yield _spending_limit(mission)
    if mission["synced_copy"]:
        yield (
            f"It works on a copy of {mission['directory']}. Its changes appear there as it goes, "
            "and the files that they replace are kept."
        )
    elif not mission["branch"] and mission["worker"].startswith("agent"):
        yield (
            f"It works in {mission['directory']} itself, with no copy: it can change the "
            "files there, and read what you add meanwhile."
        )
    if not mission["branch"]:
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


def _spending_limit(mission: MissionView) -> str:
    # Slow to import, and `wait` has no need of them.
    from mission_es.domain.decide.budget import MAX_UNMETERED_MS
    from mission_es.workers.agents.presets import PRESETS

    budget, limits = mission["budget"], []
    if budget and budget["max_cost"]:
        limits.append((f"${budget['max_cost']:,.2f}", "--max-cost"))
    if budget and budget["max_tokens"]:
        limits.append((f"{budget['max_tokens']:,} tokens", "--max-tokens"))
    if not limits:
        return "It has no limit on cost or tokens."
    amounts, flags = (" or ".join(words) for words in zip(*limits, strict=True))
    words = f"It pauses at {amounts}; {flags} sets another limit, or none."
    if budget and not budget["deadline_ms"] and mission["worker"].split()[1] not in PRESETS:
        most = format_duration(MAX_UNMETERED_MS)
        words += f" If its agent reports no usage, it pauses after {most} of work."
    return words


def closing(session: OwnerSession, mission: MissionView) -> Iterator[str]:
    id = mission["id"]
    verb = "is done" if mission["status"] == "done" else "failed"
    verb = "was cancelled" if mission["state"] == "cancelled" else verb
    if mission["caveats"]:
        verb += f", with {', '.join(mission['caveats'])}"
    yield f"Mission {id} {verb}: {tree.totals(mission)}."
    if (review := mission["review"]) and review["verdict"] == "disputed":
        yield f"The reviewer still disputes it, after {review['rounds']} review(s):"
        yield from (f"  {line}" for line in (review["findings"] or "").splitlines())
    about_the_branch: list[str] = []
    if mission["branch"]:
        try:
            changes = branch_report.final_changes(session, id)
        except Refusal as refusal:
            about_the_branch = [refusal.message, *trial(mission)]
        else:
            yield from branch_report.warnings(changes)
            is_done = mission["status"] == "done"
            about_the_branch = list(branch_report.review(changes, is_done, trial(mission)))
    below = [node for node in mission["nodes"] if node["id"] != id]
    for status in ("done", "failed"):
        lines = [
            f"  {status}: {node['id']} {one_line(node['title'], 60)}: "
            + one_line(node["result"] or "", 100 if status == "done" else 300)
            for node in sorted(below, key=lambda node: node["depth"])
            if node["status"] == status
        ]
        yield from first(lines, MAX_LISTED, f"{status}; see `mission show {id}`")
    if any(node["status"] == "failed" for node in mission["nodes"]):
        yield f"For the cause: mission why {id}"
    if mission["status"] == "failed":
        yield f"To run what failed again: mission retry {id}"
    yield from about_the_branch
    if pull_request := mission["pull_request"]:
        if pull_request["url"]:
            yield f"Its pull request: {pull_request['url']}"
        elif error := pull_request["error"]:
            yield f"It was not pushed. {error}"
            if "no change" not in mission["caveats"]:
                yield f"To try again: mission land {id} --pr"
    if mission["synced_copy"] and (kept := kept_directory(session.settings.home, id)).exists():
        yield f"The files that were replaced, deleted or held back are kept in {kept}"
    yield from blocked(mission)


def plan(session: OwnerSession, mission: MissionView) -> Iterator[str]:
    """A plan that waits for approval, with all that each worker would be told to do."""
    id = mission["id"]
    yield f"The plan of mission {id} waits for you:"
    titles = {node["id"]: one_line(node["title"], 200) for node in mission["nodes"]}
    for node in mission["nodes"]:
        if node["parents"] and node["status"] != "failed":
            indent = "  " * (node["depth"] - 1)
            after = f" (after {', '.join(node['after'])})" if node["after"] else ""
            yield f"{indent}{node['id']} {titles[node['id']]}{after}"
            description = session.read("node", id=node["id"])["description"]
            yield from (f"{indent}    {line}" for line in description.splitlines())
    yield f"To approve it: mission approve {id} --plan {mission['plan']} --wait"
    yield f"To send it back: mission adjust {id} TEXT"


def trial(mission: MissionView) -> Iterator[str]:
    """How the check did before any work, for comparison."""
    if before := mission["trial"]:
        how = {"passed": "passed", "failed": "failed already", "unable": "could not start"}
        error = f" {one_line(before['error'], 300)}" if before["error"] else ""
        yield f"On the starting commit, the check {how[before['outcome']]}.{error}"


def blocked(mission: MissionView) -> Iterator[str]:
    if entries := mission["blocked"][:MAX_LISTED]:
        line = json.dumps(entries, ensure_ascii=False)
        yield f"The sandbox blocked something. To allow it, put in mission.toml: allow = {line}"
    for path in map(Path, access.targets(mission["blocked"], "edit")):
        from mission_es.workspace.sandbox.in_place import SET_ASIDE

        for renamed in path.parent.glob(f"{glob.escape(path.name)}{SET_ASIDE}*"):
            move = shlex.join(["mv", str(renamed), str(path)])
            yield f"{path.name} appeared during a round and was renamed. If it is yours: {move}"
