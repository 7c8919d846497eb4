"""How long a node took. Every display takes its figures from here, and none reads a clock."""

from typing import NamedTuple

from mission_es.domain.state import Attempt, Node


class Durations(NamedTuple):
    queue_ms: int | None
    run_ms: int | None
    total_ms: int | None


def span(start: int | None, end: int | None) -> int | None:
    return None if start is None or end is None else max(0, end - start)


def durations(node: Node) -> Durations:
    first = node.attempts[0].dispatched_at if node.attempts else None
    return Durations(
        span(node.created_at, first),
        span(first, node.ended_at),
        span(node.created_at, node.ended_at),
    )


def capacity_wait_ms(attempt: Attempt) -> int:
    """How long the machine's cores or memory kept this attempt from starting."""
    waited = attempt.dispatch.waited or {}
    return sum(waited.get(reason, 0) for reason in ("capacity", "memory", "aging"))
