"""The one definition of what a mission or a node is called in displays, and of a failed attempt.

The command line imports this module, so it must stay quick to import.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from mission_es.domain.state import Status

MissionState = Literal[
    "queued", "running", "stopped", "asking", "paused", "done", "failed", "cancelled"
]
NodeState = Literal[
    "ready", "interrupted", "running", "blocked", "asking", "paused", "done", "failed", "cancelled"
]

_NODE_STATE_BY_CAUSE: dict[str | None, NodeState] = {
    "cancelled": "cancelled",
    "owner": "asking",
    "paused": "paused",
}
_NOT_FAILURES = frozenset({"submitted", "decomposed", "asked", "paused", "cancelled", "restart"})


def mission_state(
    root_status: Status, paused: bool, questions: int, cancelled: bool = False
) -> MissionState:
    """The one word for a whole mission.

    A pause comes before an open question, since answering would not make the mission run.
    """
    if root_status == "done" or root_status == "failed":
        return "cancelled" if cancelled else root_status
    if paused:
        return "paused"
    if questions:
        return "asking"
    return "queued" if root_status in ("ready", "interrupted") else "running"


def node_state(status: Status, cause: str | None) -> NodeState:
    """A node's status, refined by `cause`: the reason for which it waits, or why it failed."""
    return _NODE_STATE_BY_CAUSE.get(cause, status)


def is_failure(outcome: str | None) -> bool:
    """Whether an attempt with this outcome failed. None is an attempt that still runs.

    One that was cut short by a pause, a cancel or a restart did not fail.

    Statistics and traces use this, and a test holds the SQL view `failure_causes` to
    it. Whether the node is also charged for the attempt is a separate rule: `Reclaimed.counts`.
    """
    return outcome is not None and outcome not in _NOT_FAILURES


def outcome_word(outcome: str) -> str:
    """An attempt's outcome for people. JSON and SQL keep the stored code."""
    return "crashed" if outcome == "vanished" else outcome
