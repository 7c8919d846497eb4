"""The state of missions as rows. Each row has every column, so any writer may write it again."""

from collections.abc import Iterable
from operator import itemgetter
from typing import NamedTuple

import sqlalchemy as sa
from pydantic_core import to_json

from mission_es.domain import events as e
from mission_es.domain import units, views
from mission_es.domain.caveats import caveats
from mission_es.domain.durations import durations, span
from mission_es.domain.scheduling import admission
from mission_es.domain.state import QUEUED, REVIEW, Attempt, Mission, Node
from mission_es.domain.text import one_line
from mission_es.domain.world import World
from mission_es.projections import details, tables
from mission_es.projections.details import MAX_REASON
from mission_es.store.database import Row

_TABLES = (tables.missions, tables.nodes, tables.attempts)
# Rows are built as dictionaries, and kept as tuples, which need a third of the memory.
_mission_row, _node_row, _attempt_row = (itemgetter(*table.c.keys()) for table in _TABLES)


class Rows(NamedTuple):
    missions: list[Row]
    nodes: list[Row]
    attempts: list[Row]

    def by_table(self) -> Iterable[tuple[sa.Table, list[Row]]]:
        return zip(_TABLES, self, strict=True)


def of_changes(world: World, missions: Iterable[Mission], nodes: Iterable[Node]) -> Rows:
    rows = Rows([_mission_row(_mission(mission)) for mission in missions], [], [])
    for node in nodes:
        owner, worker = node.mission.owner, node.worker.label
        rows.nodes.append(_node_row(_node(world, node, owner, worker)))
        for attempt in node.attempts:
            rows.attempts.append(_attempt_row(_attempt(node, attempt, owner, worker)))
    return rows


def of_missions(world: World, missions: Iterable[Mission]) -> Rows:
    missions = list(missions)
    return of_changes(world, missions, (node for each in missions for node in each.nodes.values()))


def waiting_reason(world: World, node: Node) -> str | None:
    """Judged at the time of the latest event, so that the same log always gives the same rows."""
    waiting = admission.waiting_for(world, node, world.at)
    return waiting["reason"] if waiting else None


def _mission(mission: Mission) -> views.View:
    row: views.View = {
        **views.summary(mission),
        "created_at": mission.root.created_at,
        "ended_at": mission.root.ended_at,
        "first_position": mission.first_position,
        "settled": mission.settled,
        "request_key": mission.created.request_key,
        "caveats": "\n".join(caveats(mission)) or None,
    }
    del row["state"]  # it follows from the other columns
    return row


def _node(world: World, node: Node, owner: str, worker: str) -> views.View:
    queue_ms, run_ms, total_ms = durations(node)
    failure = node.failure
    return {
        "id": node.id,
        "mission": node.mission.id,
        "owner": owner,
        "parent": node.parents[0].id if node.parents else None,
        "title": node.title,
        "status": node.status,
        "unit": "\n".join(units.paths(node.unit)) if node.unit else None,
        "worker": worker,
        "waiting_for": waiting_reason(world, node) if node.status in QUEUED else None,
        "cause": failure and (failure.cause if isinstance(failure, e.Failed) else failure.name),
        "reason": failure and one_line(failure.reason, MAX_REASON),
        "depth": node.depth,
        "attempts": len(node.attempts),
        "failures": node.failures,
        "stalls": node.stalls,
        "hangs": node.hangs,
        "spawn_failures": node.spawn_failures,
        "created_at": node.created_at,
        "ended_at": node.ended_at,
        "queue_ms": queue_ms,
        "run_ms": run_ms,
        "total_ms": total_ms,
        "weight": node.weight,
        "troubled": node.troubled,
        "details": details.of_node(node),
    }


def _attempt(node: Node, attempt: Attempt, owner: str, own_label: str) -> views.View:
    ending, usage, dispatch = attempt.ending, attempt.usage, attempt.dispatch
    worker = node.worker_of(attempt)
    label = own_label if worker is node.worker else worker.label
    error = ending.evidence.error if type(ending) is e.Reclaimed and ending.evidence else None
    return {
        "node": node.id,
        "number": attempt.number,
        "mission": node.mission.id,
        "owner": owner,
        "worker": REVIEW if dispatch.review else label,
        "model": None if dispatch.review else worker.model,
        "outcome": attempt.outcome,
        "error": error and one_line(error, MAX_REASON),
        "waited": to_json(dispatch.waited).decode() if dispatch.waited else None,
        "conversation": attempt.conversation,
        "transcript": attempt.transcript,
        "dispatched_at": attempt.dispatched_at,
        "ended_at": attempt.ended_at,
        "run_ms": span(attempt.dispatched_at, attempt.ended_at),
        "input_tokens": usage and usage.input_tokens,
        "output_tokens": usage and usage.output_tokens,
        "weight": attempt.weight,
        "cost": usage and usage.cost,
        "details": details.of_ending(ending),
    }
