"""Whether an agent's conversation is woken, and what has changed since its last prompt.

A conversation outlives its process. One that ended its round in good order is parked: after a
split, a question or a result that was sent back, it is woken and told only what is new. One that a
restart, a pause or an outage cut short is remembered, and woken unless it has missed a correction.
Otherwise a fresh worker starts, with the node's history.
"""

from hashlib import sha256
from typing import NamedTuple

from mission_es.domain import events as e
from mission_es.domain.decide import work
from mission_es.domain.state import Attempt, Correction, Node, Note
from mission_es.domain.values import Baseline, WorkerSpec


class Delta(NamedTuple):
    """What a conversation has not seen of its node."""

    corrections: tuple[Correction, ...]
    notes: tuple[Note, ...]
    """The new notes that other workers wrote."""
    children: tuple[Node, ...]
    reworded: bool
    known: bool
    """False without a baseline: anything may have changed."""
    material: bool
    """So much has changed that a fresh worker should take over from a remembered conversation."""


def fingerprint(node: Node) -> str:
    return sha256(f"{node.title}\0{node.description}".encode()).hexdigest()[:16]


def ended_children(node: Node) -> tuple[Node, ...]:
    """The children that have ended, in order."""
    return tuple([child for child in node.children if child.terminal])


def baseline(node: Node, remarks: str | None = None) -> Baseline:
    """What a prompt that is built now shows."""
    return Baseline(
        version=node.mission.version,
        corrections=len(node.corrections),
        notes=len(node.notes),
        children=tuple(child.id for child in ended_children(node)),
        fingerprint=fingerprint(node),
        attempt=len(node.attempts),
        holder=node.attempts[-1].conversation,
        remarks=remarks,
    )


def delta(node: Node, attempt: Attempt) -> Delta:
    unread = node.corrections[attempt.corrections_read :]
    seen = attempt.baseline
    if seen is None:
        return Delta(unread, node.notes, ended_children(node), False, known=False, material=False)
    newer = node.notes[seen.notes :]
    notes = tuple(note for note in newer if note.author != attempt.conversation)
    shown = set(seen.children)
    children = tuple(
        child
        for child in ended_children(node)
        if child.id not in shown or child.ended_version > seen.version
    )
    reworded = seen.fingerprint != fingerprint(node)
    overtaken = bool(newer) and newer[-1].author != attempt.conversation
    return Delta(unread, notes, children, reworded, True, bool(unread or overtaken or reworded))


def conversation_to_wake(node: Node, fallback: WorkerSpec | None = None) -> str | None:
    """A parked conversation, or a remembered one if nothing material has changed. Else None."""
    earlier = node.resumable
    if earlier is None or (not node.parked and delta(node, earlier).material):
        return None
    return earlier.conversation if earlier.dispatch.fallback == fallback else None  # else another's


def record_baseline(node: Node, shown: Baseline) -> list[e.Event]:
    if not work.holds(node, shown.attempt):
        return []
    return [e.BaselineRecorded(node=node.id, attempt=shown.attempt, baseline=shown)]


def mark_read(node: Node, attempt_number: int, count: int) -> list[e.Event]:
    """Record that the worker has read `count` corrections. The number only ever rises."""
    count = min(count, len(node.corrections))
    if not work.holds(node, attempt_number) or count <= node.attempts[-1].corrections_read:
        return []
    return [e.CorrectionsRead(node=node.id, attempt=attempt_number, count=count)]
