"""Missions and nodes as plain JSON data: the one shape that every interface shows.

The types of that data are in `view_types.py`. A `viewer` is as in `visibility.py`.
"""

from collections.abc import Iterable
from typing import Any, cast

from mission_es.domain import events as e
from mission_es.domain import text, units, visibility
from mission_es.domain.caveats import caveats
from mission_es.domain.decide import plan, recovery
from mission_es.domain.durations import durations
from mission_es.domain.prompts import continuation
from mission_es.domain.quantities import instant
from mission_es.domain.scheduling import admission
from mission_es.domain.state import Mission, Node
from mission_es.domain.status import mission_state
from mission_es.domain.view_types import (
    BudgetView,
    CheckChangeView,
    ConclusionView,
    EventView,
    MissionSummary,
    MissionView,
    NodeView,
    PullRequestView,
    ReviewView,
    TaskView,
    WaitingView,
)
from mission_es.domain.visibility import NODE_ID_FIELDS
from mission_es.domain.world import World

View = dict[str, Any]
"""JSON data with no declared type."""


def inline_result(node: Node) -> str | None:
    """A result as lists and trees show it: a long one as its head, and where the rest is."""
    if node.result is None:
        return None
    hint = f"read it whole with `mission result {node.id}`"
    return text.truncate(node.result, node.mission.limits.inline_result, hint)


def summary(mission: Mission) -> MissionSummary:
    """A mission without its nodes."""
    root = mission.root
    queue_ms, run_ms, total_ms = durations(root)
    return {
        "id": mission.id,
        "title": root.title,
        "status": root.status,
        "state": mission_state(
            root.status, mission.paused is not None, len(mission.asking), root.cancelled
        ),
        "result": inline_result(root),
        "caveats": caveats(mission),
        "troubled": mission.troubled,
        "had_trouble": mission.had_trouble,
        "paused": mission.paused.reason if mission.paused else None,
        "questions": len(mission.asking),
        "owner": mission.owner,
        "worker": root.worker.label,
        "directory": mission.created.directory,
        "node_count": len(mission.nodes),
        "unfinished": mission.unfinished,
        "tokens": mission.tokens,
        "cost": mission.cost,
        "read": mission.read,
        "archived": mission.archived,
        "deleted": mission.deleted,
        "created_at": instant(root.created_at),
        "ended_at": None if root.ended_at is None else instant(root.ended_at),
        "position": mission.last_position,
        "queue_ms": queue_ms,
        "run_ms": run_ms,
        "total_ms": total_ms,
    }


def mark_stopped(view: MissionSummary, since: int | None) -> None:
    """Correct what the log says of a mission, if no engine has been alive since that time."""
    if since is not None and view["state"] in ("queued", "running"):
        view["state"], view["stopped_since"] = "stopped", instant(since)


def tree(
    world: World,
    mission: Mission,
    now: int,
    nodes: Iterable[Node] | None = None,
    viewer: str | None = None,
) -> MissionView:
    """A mission with its nodes, or with some of them."""
    budget, trial = mission.budget, mission.trial
    if trial and trial.outcome == "passed" and not mission.root.checks:
        trial = None  # only a set-up ran, so there is nothing to compare
    return {
        **summary(mission),
        "branch": mission.branch,
        "check_changes": check_changes(mission),
        "budget": None if budget is None else cast(BudgetView, budget.model_dump()),
        "pause_cause": mission.paused.cause if mission.paused else None,
        "plan": plan.identity(mission) if mission.plan_waits else None,
        "sandbox": bool(mission.created.worker.sandbox),
        "synced_copy": bool(mission.created.synced_copy),
        "blocked": [entry for entry in mission.blocked if entry not in mission.access],
        "trial": None
        if trial is None
        else {"outcome": trial.outcome, "error": trial.evidence.error if trial.evidence else None},
        "follows": mission.created.follows,
        "batch": list(mission.created.batch or ()),
        "review": _review(mission),
        "landed": mission.landed.into if mission.landed else None,
        "pull_request": _pull_request(mission),
        "usage_pending": mission.root.terminal
        and any(node.live and node.worker.kind == "agent" for node in mission.nodes.values()),
        "nodes": [
            node_view(world, node, now, viewer)
            for node in (mission.nodes.values() if nodes is None else nodes)
        ],
    }


def _review(mission: Mission) -> ReviewView | None:
    if not (verdict := mission.review_verdict):
        return None
    findings = inline_result(mission.reviews[-1]) if mission.reviews else None
    return {"verdict": verdict, "rounds": len(mission.reviews), "findings": findings}


def _pull_request(mission: Mission) -> PullRequestView | None:
    if pushed := mission.pushed:
        return {"url": pushed.url, "error": pushed.error}
    if not mission.created.pull_request:
        return None
    # The engine opens it as it delivers the notice of the end, which an import leaves undone.
    missed = mission.root.status == "done" and not mission.notices
    return {"url": None, "error": "It ended on another engine." if missed else None}


def check_changes(mission: Mission) -> list[CheckChangeView]:
    return [cast(CheckChangeView, change.model_dump()) for change in mission.check_changes]


def node_view(world: World, node: Node, now: int, viewer: str | None = None) -> NodeView:
    asked = node.question
    queue_ms, run_ms, total_ms = durations(node)
    return {
        "id": node.id,
        "title": node.title,
        "status": node.status,
        "result": inline_result(node),
        "children": [child.id for child in node.children],
        "parents": [parent.id for parent in node.parents],
        "after": [first.id for first in node.after],
        "depth": node.depth,
        "unit": _unit(node),
        "weight": node.weight,
        "attempts": len(node.attempts),
        "failures": node.failures,
        "stalls": node.stalls,
        "hangs": node.hangs,
        "spawn_failures": node.spawn_failures,
        "troubled": node.troubled,
        "tokens": node.tokens,
        "cost": node.cost,
        "last_problem": _last_problem(node),
        "waiting_for": waiting_view(world, node, now, viewer),
        "question": None
        if asked is None
        else {
            "number": node.question_number,
            "question": asked.question,
            "assumption": asked.assumption,
        },
        "queue_ms": queue_ms,
        "run_ms": run_ms,
        "total_ms": total_ms,
    }


def waiting_view(world: World, node: Node, now: int, viewer: str | None) -> WaitingView | None:
    """Why a queued node waits, also in `words`. The id of another owner's node is null in it."""
    waiting = visibility.waiting_for(world, node, now, viewer)
    if waiting is None:
        return None
    view = waiting | {"words": admission.in_words(waiting)}
    if viewer is not None:
        view |= {f: None for f in NODE_ID_FIELDS if waiting.get(f) == visibility.HIDDEN_NODE}
    return view


def _unit(node: Node) -> str | list[str] | None:
    if not node.unit:
        return None
    paths = units.relative(node.unit, node.mission.created.directory)
    return paths if len(paths) > 1 else paths[0]


def _last_problem(node: Node) -> str | None:
    """For an unfinished node whose latest round was taken back: how that round ended."""
    if node.terminal:
        return None
    ending = next((a.ending for a in reversed(node.attempts) if a.ending), None)
    if not isinstance(ending, e.Reclaimed):
        return None
    return f"Attempt {ending.attempt} {recovery.how_it_ended(ending)}"


def task(node: Node) -> TaskView:
    """A node with none of its texts truncated, as workers read it."""
    return {
        "id": node.id,
        "mission": node.mission.id,
        "title": node.title,
        "description": node.description,
        "context": "\n".join(node.contexts) or None,
        "status": node.status,
        "result": node.result,
        "unit": _unit(node),
        "weight": node.weight,
        "depth": node.depth,
        "attempt": len(node.attempts),
        "notes": [note.text for note in node.notes],
        "corrections": [correction.text for correction in node.corrections],
        "answers": [{"question": a.question, "answer": b.text} for a, b in node.answers],
        "children": [_conclusion(child) for child in continuation.ended_children(node)],
        "after": [_conclusion(first) for first in node.after],
        "limits": {
            "max_children": node.mission.limits.max_children,
            "max_depth": node.mission.limits.max_depth,
            "nodes_left": node.mission.limits.max_nodes - len(node.mission.nodes),
        },
    }


def _conclusion(node: Node) -> ConclusionView:
    return {"id": node.id, "title": node.title, "status": node.status, "result": node.result}


def event_view(record: e.Record) -> EventView:
    """An event as `mission log` prints it."""
    return {
        "position": record.position,
        "type": record.event.name,
        "at": instant(record.at),
        "stream": record.stream,
        "version": record.version,
        **record.event.model_dump(mode="json", exclude_none=True),
    }
