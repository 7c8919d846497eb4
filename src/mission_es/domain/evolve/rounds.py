"""The fold's steps for a dispatch, and for the events during a round."""

from mission_es.domain import events as e
from mission_es.domain import notices
from mission_es.domain.evolve.steps import (
    BrokenLog,
    Touched,
    latest_attempt,
    move,
    on,
    update_trouble,
)
from mission_es.domain.state import Attempt, Mission, Note

MAX_BLOCKED = 50


@on(e.Reserved)
def _reserved(mission: Mission, event: e.Reserved, record: e.Record) -> Touched:
    node = mission.nodes[event.node]
    node.reserved = True
    return [node]


@on(e.Dispatched)
def _dispatched(mission: Mission, event: e.Dispatched, record: e.Record) -> Touched:
    node = mission.nodes[event.node]
    if node.live or event.attempt != len(node.attempts) + 1:
        raise BrokenLog(f"node {node.id} is dispatched out of turn")
    move(node, "dispatched", record.at)
    attempt = Attempt(event.attempt, event.compact(), record.at, record.version, event.weight)
    if event.conversation and node.resumable:
        attempt.conversation = event.conversation
        attempt.baseline = node.resumable.baseline
        attempt.corrections_read = node.resumable.corrections_read
    if not event.review:
        node.resumable = None
    attempt.attached, node.attach_wanted = node.attach_wanted, False
    node.attempts, node.live = (*node.attempts, attempt), attempt
    node.cooldown_until = None
    mission.workers += 1
    return [node]


@on(e.Started)
def _started(mission: Mission, event: e.Started, record: e.Record) -> Touched:
    node, attempt = latest_attempt(mission, event)
    if event.conversation and event.conversation != attempt.conversation:
        attempt.conversation = event.conversation
        attempt.baseline, attempt.corrections_read = None, 0
    attempt.pid = event.pid or attempt.pid
    attempt.machine = event.machine or attempt.machine
    attempt.transcript = event.transcript or attempt.transcript
    node.spawn_failures = 0
    update_trouble(node, record)
    return [node]


@on(e.BaselineRecorded)
def _baseline_recorded(mission: Mission, event: e.BaselineRecorded, record: e.Record) -> Touched:
    node, attempt = latest_attempt(mission, event)
    attempt.baseline = event.baseline
    attempt.corrections_read = max(attempt.corrections_read, event.baseline.corrections)
    return [node]


@on(e.CorrectionsRead)
def _corrections_read(mission: Mission, event: e.CorrectionsRead, record: e.Record) -> Touched:
    node, attempt = latest_attempt(mission, event)
    attempt.corrections_read = event.count
    return [node]


@on(e.Noted)
def _noted(mission: Mission, event: e.Noted, record: e.Record) -> Touched:
    node, attempt = latest_attempt(mission, event)
    node.notes += tuple(Note(line, attempt.number, attempt.conversation) for line in event.lines)
    attempt.noted = True
    return [node]


@on(e.Progressed)
def _progressed(mission: Mission, event: e.Progressed, record: e.Record) -> Touched:
    node, _ = latest_attempt(mission, event)
    node.hangs = 0
    update_trouble(node, record)
    return [node]


@on(e.Measured)
def _measured(mission: Mission, event: e.Measured, record: e.Record) -> Touched:
    node, attempt = latest_attempt(mission, event)
    attempt.weight = event.weight
    return [node]


@on(e.Used)
def _used(mission: Mission, event: e.Used, record: e.Record) -> Touched:
    node, attempt = latest_attempt(mission, event)
    before, attempt.usage = attempt.usage, event
    if event.tokens is not None:
        mission.tokens = (mission.tokens or 0) + event.tokens - ((before and before.tokens) or 0)
    if event.cost is not None:
        mission.cost = round((mission.cost or 0) + event.cost - ((before and before.cost) or 0), 9)
    notices.update_cost(mission)
    return [node]


@on(e.Denied)
def _denied(mission: Mission, event: e.Denied, record: e.Record) -> Touched:
    node, attempt = latest_attempt(mission, event)
    attempt.denials += (event.action,)
    if event.access:
        note_blocked(mission, event.access)
    return [node]


@on(e.TrialEnded)
def _trial_ended(mission: Mission, event: e.TrialEnded, record: e.Record) -> Touched:
    mission.trial = event
    note_blocked(mission, *event.blocked)
    return [mission.root]


@on(e.OutageReported)
def _outage_reported(mission: Mission, event: e.OutageReported, record: e.Record) -> Touched:
    node, outage = mission.nodes[event.node], event.outage
    mission.outages_told += ((outage.provider, outage.since),)
    notices.add("outage", node, notices.outage(node, outage), record)
    return [node]


def note_blocked(mission: Mission, *entries: str) -> None:
    mission.blocked = tuple(dict.fromkeys((*mission.blocked, *entries)))[:MAX_BLOCKED]


@on(e.WorkSaved)
def _work_saved(mission: Mission, event: e.WorkSaved, record: e.Record) -> Touched:
    node = mission.nodes[event.node]
    node.saved = event
    if event.check_changes is not None:
        mission.check_changes = event.check_changes
    return [node]
