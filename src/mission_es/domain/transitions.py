"""Every state of a node, an attempt and a mission, and every way from one to the next.

There are three state machines, because the three change at different times. A worker can outlive
the round that it ended, and a pause leaves a mission's queued nodes as they are.

Each table maps a state and a trigger to the next state. The fold (`evolve/`) names the trigger for
each event, and a pair that a table lacks means a damaged log. States are never stored. They are
derived from the events, so one can be added without a migration.

A node's `Status` is what users see and read models store. It is coarser than its state: a node that
waits for an answer or for a review is shown as `ready`. `state.STATUS` has the mapping.
"""

from typing import Literal

NodeState = Literal[
    "ready",  # queued for its worker
    "interrupted",  # the same, after a round that was taken back
    "running",
    "blocked",  # it has unfinished children
    "asking",  # it waits for the owner's answer to `Node.question`
    "blocked-asking",  # the owner retried a failed child while the question was open
    "proposed",  # queued for a review round, which merges and checks `Node.proposal`
    "review-interrupted",  # the same, after a review round that was taken back
    "reviewing",
    "review-asking",  # the review round has a question for the owner
    "done",
    "failed",
]
NodeTrigger = Literal[
    "dispatched",
    "submitted",
    "proposed",
    "asked",
    "answered",
    "taken-back",
    "wake-failed",
    "rejected",  # a check failed, or the work could not be merged
    "children-pending",  # it split, or one of its failed children was retried
    "children-ended",
    "reviewed",  # the reviewer has ended, and the result stands
    "failed",
    "retried",
]

NODE: dict[NodeState, dict[NodeTrigger, NodeState]] = {
    "ready": {
        "dispatched": "running",
        "children-pending": "blocked",
        "reviewed": "proposed",
        "failed": "failed",
    },
    "interrupted": {"dispatched": "running", "children-pending": "blocked", "failed": "failed"},
    "running": {
        "submitted": "done",
        "proposed": "proposed",
        "asked": "asking",
        "children-pending": "blocked",
        "taken-back": "interrupted",
        "rejected": "interrupted",
        "wake-failed": "ready",
        "failed": "failed",
    },
    "blocked": {"children-ended": "ready", "failed": "failed"},
    "asking": {"answered": "ready", "children-pending": "blocked-asking", "failed": "failed"},
    "blocked-asking": {"answered": "blocked", "children-ended": "asking", "failed": "failed"},
    "proposed": {"dispatched": "reviewing", "children-pending": "blocked", "failed": "failed"},
    "review-interrupted": {
        "dispatched": "reviewing",
        "children-pending": "blocked",
        "failed": "failed",
    },
    "reviewing": {
        "submitted": "done",
        "asked": "review-asking",
        "children-pending": "blocked",
        "taken-back": "review-interrupted",
        "rejected": "interrupted",
        "failed": "failed",
    },
    "review-asking": {
        "answered": "proposed",
        "children-pending": "blocked-asking",
        "failed": "failed",
    },
    "done": {},
    "failed": {"retried": "ready"},
}

IN_REVIEW: frozenset[NodeState] = frozenset(
    {"proposed", "review-interrupted", "reviewing", "review-asking"}
)
"""The states in which a node has a `proposal`, and its current or next round is a review."""
ASKING: frozenset[NodeState] = frozenset({"asking", "blocked-asking", "review-asking"})
"""The states in which a node has a `question`."""


AttemptState = Literal[
    "open",  # the round is under way
    "lingering",  # the round is over, and the worker still holds its weight, slot and unit
    "abandoned",  # the worker can't be stopped; it holds only its unit
    "ended",  # the worker is gone
]
AttemptTrigger = Literal["round-ended", "worker-exited", "abandoned", "released"]

ATTEMPT: dict[AttemptState, dict[AttemptTrigger, AttemptState]] = {
    "open": {"round-ended": "lingering", "worker-exited": "ended"},
    "lingering": {"abandoned": "abandoned", "released": "ended"},
    "abandoned": {"released": "ended"},
    "ended": {},
}


MissionState = Literal[
    "active",
    "paused",  # `Mission.paused` says why
    "ended",  # its root is done or failed
    "read",  # the owner has read that result
    "archived",
]
"""Deleting is not a state. It hides a mission that has ended, which keeps the state that it had."""
MissionTrigger = Literal["paused", "resumed", "root-ended", "root-retried", "read", "archived"]

MISSION: dict[MissionState, dict[MissionTrigger, MissionState]] = {
    # Resuming an active mission changes only its budget.
    "active": {"paused": "paused", "resumed": "active", "root-ended": "ended"},
    "paused": {"paused": "paused", "resumed": "active", "root-ended": "ended"},
    "ended": {"read": "read", "root-retried": "active"},
    "read": {"archived": "archived", "root-retried": "active"},
    "archived": {},
}
