"""The fold: the one function through which events become state."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from mission_es.domain import events as e
from mission_es.domain import notices
from mission_es.domain.state import (
    QUEUED,
    TRANSITIONS,
    Attempt,
    Correction,
    Mission,
    Node,
    Note,
    Status,
    walk,
)
from mission_es.domain.text import identity
from mission_es.domain.values import NewNode, Reuse

Touched = Sequence[Node]
_Step = TypeVar("_Step", bound=Callable[[Mission, Any, e.Record], Touched])
_STEPS: dict[type[e.Event], Callable[[Mission, Any, e.Record], Touched]] = {}


class BrokenLog(Exception):
    """Events that no engine could have written in this order."""


def begin(record: e.Record) -> Mission:
    """The empty mission into which `record`, its first, is to be folded."""
    created = record.event
    if not isinstance(created, e.Created) or created.root.id != record.stream:
        raise BrokenLog(f"mission {record.stream} does not begin with its creation")
    return Mission(record.stream, created, created.limits, created.budget, record.position)


def evolve(mission: Mission, record: e.Record) -> Touched:
    """Apply one event, and return the nodes for which it may have changed something."""
    if record.version != mission.version + 1:
        raise BrokenLog(f"mission {mission.id} goes from {mission.version} to {record.version}")
    mission.version = record.version
    mission.last_position = record.position
    mission.updated_at = record.at
    try:
        touched = _STEPS[type(record.event)](mission, record.event, record)
    except (KeyError, IndexError) as error:
        raise BrokenLog(f"event {record.position} names something unknown: {error}") from error
    for node in touched:
        node.position = record.position
    return touched


def fold(mission: Mission | None, records: Iterable[e.Record]) -> Mission | None:
    for record in records:
        mission = mission or begin(record)
        evolve(mission, record)
    return mission


def _on(kind: type[e.Event]) -> Callable[[_Step], _Step]:
    def register(step: _Step) -> _Step:
        _STEPS[kind] = step
        return step

    return register


def _move(node: Node, status: Status, at: int) -> None:
    if status not in TRANSITIONS[node.status]:
        raise BrokenLog(f"node {node.id} can't go from {node.status} to {status}")
    node.status = status
    node.reserved = False
    if status in QUEUED:
        node.queued_at = at


def _attempt(mission: Mission, event: e.AttemptEvent) -> tuple[Node, Attempt]:
    node = mission.nodes[event.node]
    if event.attempt != len(node.attempts):
        raise BrokenLog(f"attempt {event.attempt} is not the latest of node {node.id}")
    return node, node.attempts[-1]


def _review_trouble(node: Node, record: e.Record) -> None:
    mission = node.mission
    if node.terminal or not node.troubled:
        mission.troubled_nodes.discard(node.id)
        return
    mission.troubled_nodes.add(node.id)
    mission.had_trouble = True
    if not node.trouble_told:
        node.trouble_told = True
        notices.post("troubled", node, notices.trouble(node), record)


# The tree grows.


def _plant(mission: Mission, new: NewNode, parent: Node | None, order: int, at: int) -> Node:
    node = mission.nodes[new.id] = Node(
        new.id,
        mission,
        order,
        new.title,
        new.description,
        (new.context,) if new.context else (),
        new.unit,
        new.weight,
        new.round_limit_ms,
        new.worker or (parent.worker if parent else mission.created.worker),
        parent.depth + 1 if parent else 1,
        at,
        at,
        (parent,) if parent else (),
        parent.corrections if parent else (),
    )
    mission.identities.add(hash(identity(new.title, new.description)))
    mission.unfinished += 1
    return node


def _adopt(parent: Node, reuse: Reuse) -> Node:
    child = parent.mission.nodes[reuse.reused]
    if reuse.context and reuse.context not in child.contexts:
        child.contexts += (reuse.context,)
    if parent not in child.parents:
        child.parents += (parent,)
    parent.detached = tuple(other for other in parent.detached if other is not child)
    _pass_down(child, parent.corrections)
    return child


def _pass_down(top: Node, corrections: Sequence[Correction]) -> list[Node]:
    below = list(walk([top], lambda node: node.children)) if corrections else []
    for node in below:
        node.corrections += tuple(c for c in corrections if c not in node.corrections)
    return below


def _count_awaited(node: Node, at: int) -> None:
    node.awaited = sum(not c.terminal and c not in node.detached for c in node.children)
    if node.awaited and node.status != "blocked":
        node.proposal = None
        _move(node, "blocked", at)
    elif not node.awaited and node.status == "blocked":
        _move(node, "ready", at)


@_on(e.Created)
def _created(mission: Mission, event: e.Created, record: e.Record) -> Touched:
    return [_plant(mission, event.root, None, record.position << 16, record.at)]


@_on(e.Decomposed)
def _decomposed(mission: Mission, event: e.Decomposed, record: e.Record) -> Touched:
    node, attempt = _finish_round(mission, event, record, "decomposed")
    _park(node, attempt)
    children = [
        _adopt(node, child)
        if isinstance(child, Reuse)
        else _plant(mission, child, node, (record.position << 16) + index, record.at)
        for index, child in enumerate(event.children)
    ]
    for child, new in zip(children, event.children, strict=True):
        if isinstance(new, NewNode) and new.after:
            child.after = tuple(mission.nodes[other] for other in new.after)
            for prerequisite in child.after:
                prerequisite.followers += (child,)
    node.children = tuple(dict.fromkeys((*node.children, *children)))
    _count_awaited(node, record.at)
    return [node, *children]


# A round runs.


@_on(e.Reserved)
def _reserved(mission: Mission, event: e.Reserved, record: e.Record) -> Touched:
    node = mission.nodes[event.node]
    node.reserved = True
    return [node]


@_on(e.Dispatched)
def _dispatched(mission: Mission, event: e.Dispatched, record: e.Record) -> Touched:
    node = mission.nodes[event.node]
    if node.live or event.attempt != len(node.attempts) + 1:
        raise BrokenLog(f"node {node.id} is dispatched out of turn")
    _move(node, "running", record.at)
    attempt = Attempt(event.attempt, event, record.at, record.version, event.weight)
    if event.conversation and node.memory:
        attempt.conversation = event.conversation
        attempt.baseline = node.memory.baseline
        attempt.corrections_read = node.memory.corrections_read
    if not event.review:
        node.memory, node.parked = None, False
    node.attempts += (attempt,)
    node.cooldown_until = None
    mission.workers += 1
    return [node]


@_on(e.Started)
def _started(mission: Mission, event: e.Started, record: e.Record) -> Touched:
    node, attempt = _attempt(mission, event)
    if event.conversation and event.conversation != attempt.conversation:
        attempt.conversation = event.conversation
        attempt.baseline, attempt.corrections_read = None, 0
    attempt.pid = event.pid or attempt.pid
    attempt.transcript = event.transcript or attempt.transcript
    node.spawn_failures = 0
    _review_trouble(node, record)
    return [node]


@_on(e.BaselineRecorded)
def _baseline_recorded(mission: Mission, event: e.BaselineRecorded, record: e.Record) -> Touched:
    node, attempt = _attempt(mission, event)
    attempt.baseline = event.baseline
    attempt.corrections_read = max(attempt.corrections_read, event.baseline.corrections)
    return [node]


@_on(e.CorrectionsRead)
def _corrections_read(mission: Mission, event: e.CorrectionsRead, record: e.Record) -> Touched:
    node, attempt = _attempt(mission, event)
    attempt.corrections_read = event.count
    return [node]


@_on(e.Noted)
def _noted(mission: Mission, event: e.Noted, record: e.Record) -> Touched:
    node, attempt = _attempt(mission, event)
    node.notes += tuple(Note(line, attempt.number, attempt.conversation) for line in event.lines)
    attempt.noted = True
    return [node]


@_on(e.Progressed)
def _progressed(mission: Mission, event: e.Progressed, record: e.Record) -> Touched:
    node, _ = _attempt(mission, event)
    node.hangs = 0
    _review_trouble(node, record)
    return [node]


@_on(e.Measured)
def _measured(mission: Mission, event: e.Measured, record: e.Record) -> Touched:
    node, attempt = _attempt(mission, event)
    attempt.weight = event.weight
    return [node]


@_on(e.Used)
def _used(mission: Mission, event: e.Used, record: e.Record) -> Touched:
    node, attempt = _attempt(mission, event)
    before, attempt.usage = attempt.usage, event
    if event.tokens is not None:
        mission.tokens = (mission.tokens or 0) + event.tokens - ((before and before.tokens) or 0)
    if event.cost is not None:
        mission.cost = round((mission.cost or 0) + event.cost - ((before and before.cost) or 0), 9)
    return [node]


@_on(e.Denied)
def _denied(mission: Mission, event: e.Denied, record: e.Record) -> Touched:
    node, attempt = _attempt(mission, event)
    attempt.denials += (event.action,)
    return [node]


@_on(e.WorkSaved)
def _work_saved(mission: Mission, event: e.WorkSaved, record: e.Record) -> Touched:
    node = mission.nodes[event.node]
    node.saved = event
    return [node]


# A round ends.


def _end_round(
    mission: Mission, event: e.Ending, record: e.Record, outcome: str
) -> tuple[Node, Attempt]:
    node, attempt = _attempt(mission, event)
    if attempt.outcome:
        raise BrokenLog(f"attempt {attempt.number} of node {node.id} ends twice")
    attempt.outcome, attempt.ending, attempt.ended_at = outcome, event, record.at
    if event.worker_ended:
        attempt.alive = False
        mission.workers -= 1
    return node, attempt


def _finish_round(
    mission: Mission, event: e.Ending, record: e.Record, outcome: str
) -> tuple[Node, Attempt]:
    """A round that its worker ended, which shows both a good start and real output."""
    node, attempt = _end_round(mission, event, record, outcome)
    mission.login_told = False
    if node.hangs or node.spawn_failures:
        node.hangs = node.spawn_failures = 0
        _review_trouble(node, record)
    return node, attempt


def _park(node: Node, attempt: Attempt) -> None:
    if attempt.conversation:
        node.memory, node.parked = attempt, True


def _end_node(node: Node, status: Status, result: str, record: e.Record) -> Touched:
    mission = node.mission
    _move(node, status, record.at)
    node.result, node.ended_at, node.ended_version = result, record.at, record.version
    node.proposal = node.question = node.cooldown_until = None
    node.awaited = 0
    mission.unfinished -= 1
    mission.troubled_nodes.discard(node.id)
    mission.asking.discard(node.id)
    touched = [node, *node.followers]
    for parent in node.parents:
        if parent.awaited and node not in parent.detached:
            parent.awaited -= 1
            if not parent.awaited:
                _move(parent, "ready", record.at)
                touched.append(parent)
    if not node.parents:
        mission.paused = None
        mission.halted_at = mission.halted_at or record.at
        notices.post("ended", node, notices.ending(node), record)
    return touched


@_on(e.Submitted)
def _submitted(mission: Mission, event: e.Submitted, record: e.Record) -> Touched:
    node, _ = _finish_round(mission, event, record, "submitted")
    return _end_node(node, "done", event.result, record)


@_on(e.GaveUp)
def _gave_up(mission: Mission, event: e.GaveUp, record: e.Record) -> Touched:
    node, _ = _finish_round(mission, event, record, "gave-up")
    node.failure = event
    return _end_node(node, "failed", event.reason, record)


@_on(e.Proposed)
def _proposed(mission: Mission, event: e.Proposed, record: e.Record) -> Touched:
    node, attempt = _finish_round(mission, event, record, "submitted")
    _park(node, attempt)
    node.proposal = event.result
    _move(node, "ready", record.at)
    return [node]


@_on(e.Asked)
def _asked(mission: Mission, event: e.Asked, record: e.Record) -> Touched:
    node, attempt = _finish_round(mission, event, record, "asked")
    _park(node, attempt)
    node.question = event
    mission.asking.add(node.id)
    _move(node, "ready", record.at)
    notices.post("question", node, notices.question(node, event), record)
    return [node]


@_on(e.Reclaimed)
def _reclaimed(mission: Mission, event: e.Reclaimed, record: e.Record) -> Touched:
    node, attempt = _end_round(mission, event, record, event.cause)
    for counter in event.counts:
        setattr(node, counter, getattr(node, counter) + 1)
    if event.cause in ("vanished", "stalled", "hung"):
        node.spawn_failures = 0
    if event.cause in ("check-failed", "conflict"):
        node.proposal = None
    if event.remembered:
        node.memory, node.parked = attempt, False
    node.cooldown_until = event.cooldown_until
    _move(node, "ready" if event.cause == "wake-failed" else "interrupted", record.at)
    _review_trouble(node, record)
    if event.outage == "login" and not mission.login_told:
        mission.login_told = True
        notices.post("login", node, notices.login(node, event), record)
    return [node]


@_on(e.Failed)
def _failed(mission: Mission, event: e.Failed, record: e.Record) -> Touched:
    node = mission.nodes[event.node]
    if node.status == "running":
        attempt = node.attempts[-1]
        attempt.outcome, attempt.ending, attempt.ended_at = "cancelled", event, record.at
    node.failure = event
    return _end_node(node, "failed", event.reason, record)


@_on(e.Abandoned)
def _abandoned(mission: Mission, event: e.Abandoned, record: e.Record) -> Touched:
    node, attempt = _attempt(mission, event)
    attempt.abandoned = True
    _review_trouble(node, record)
    return [node]


@_on(e.Released)
def _released(mission: Mission, event: e.Released, record: e.Record) -> Touched:
    node, attempt = _attempt(mission, event)
    if not (attempt.alive and attempt.outcome):
        raise BrokenLog(f"attempt {attempt.number} of node {node.id} had no lingering worker")
    attempt.alive = False
    mission.workers -= 1
    _review_trouble(node, record)
    return [node, *node.children] if mission.created.workspace else [node]


# The owner steers.


@_on(e.Corrected)
def _corrected(mission: Mission, event: e.Corrected, record: e.Record) -> Touched:
    mission.owner_away = False
    return _pass_down(mission.nodes[event.node], [Correction(event.text, event.node)])


@_on(e.Detached)
def _detached(mission: Mission, event: e.Detached, record: e.Record) -> Touched:
    node = mission.nodes[event.node]
    node.detached += (mission.nodes[event.child],)
    _count_awaited(node, record.at)
    return [node]


@_on(e.Answered)
def _answered(mission: Mission, event: e.Answered, record: e.Record) -> Touched:
    node = mission.nodes[event.node]
    asked, node.question = node.question, None
    if asked is None:
        raise BrokenLog(f"node {node.id} asked nothing")
    mission.asking.remove(node.id)
    node.answers += ((asked, event),)
    if event.by is None:
        node.uncharged += 1
        mission.owner_away |= event.granted is not None
    else:
        mission.owner_away = False
        if event.granted is not None:
            (mission.granted if event.granted else mission.refused).add(asked.question)
    return [node]


def _restart_clock(mission: Mission, at: int) -> None:
    if mission.halted_at is not None:
        mission.halted_ms += max(0, at - mission.halted_at)
        mission.halted_at = None


@_on(e.Retried)
def _retried(mission: Mission, event: e.Retried, record: e.Record) -> Touched:
    reopened = [mission.nodes[node] for node in event.reopened]
    for node in reopened:
        _move(node, "ready", record.at)
        node.result = node.failure = node.ended_at = None
        node.failures = node.stalls = node.hangs = node.spawn_failures = node.uncharged = 0
        node.trouble_told = False
        mission.unfinished += 1
        _review_trouble(node, record)
    parents = [p for node in reopened for p in node.parents if not p.terminal]
    touched = list(dict.fromkeys(reopened + parents))
    for node in touched:
        _count_awaited(node, record.at)
    mission.read = mission.owner_away = False
    if not mission.paused:
        _restart_clock(mission, record.at)
    return touched


@_on(e.Paused)
def _paused(mission: Mission, event: e.Paused, record: e.Record) -> Touched:
    mission.paused, mission.halted_at = event, record.at
    if event.cause != "owner":
        notices.post("paused", mission.root, notices.pause(mission, event), record)
    touched = [node for node in mission.nodes.values() if not node.terminal or node.live]
    for node in touched:
        node.reserved = False
    return touched


@_on(e.Resumed)
def _resumed(mission: Mission, event: e.Resumed, record: e.Record) -> Touched:
    mission.paused, mission.owner_away = None, False
    mission.budget = event.budget or mission.budget
    mission.limits = event.limits or mission.limits
    _restart_clock(mission, record.at)
    touched = [node for node in mission.nodes.values() if not node.terminal]
    for node in touched:
        node.uncharged = 0
        _review_trouble(node, record)
    return touched


@_on(e.ResultRead)
def _result_read(mission: Mission, event: e.ResultRead, record: e.Record) -> Touched:
    mission.read = True
    return ()


@_on(e.Archived)
def _archived(mission: Mission, event: e.Archived, record: e.Record) -> Touched:
    mission.archived = True
    return ()


@_on(e.Deleted)
def _deleted(mission: Mission, event: e.Deleted, record: e.Record) -> Touched:
    mission.deleted = True
    return ()


@_on(e.Notified)
def _notified(mission: Mission, event: e.Notified, record: e.Record) -> Touched:
    del mission.notices[event.notice]
    return ()
