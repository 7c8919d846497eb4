"""The fold's steps for the owner's commands, and for the delivery of notices."""

from mission_es.domain import events as e
from mission_es.domain import notices
from mission_es.domain.evolve.rounds import note_blocked
from mission_es.domain.evolve.steps import (
    BrokenLog,
    Touched,
    move,
    move_mission,
    on,
    update_trouble,
)
from mission_es.domain.evolve.tree import count_awaited, propagate_corrections
from mission_es.domain.state import Correction, Mission


@on(e.Corrected)
def _corrected(mission: Mission, event: e.Corrected, record: e.Record) -> Touched:
    mission.owner_away = False
    node, correction = mission.nodes[event.node], Correction(event.text, event.node)
    mission.corrected += ((correction, len(node.attempts)),)
    return propagate_corrections([node], [correction])


@on(e.Attached)
def _attached(mission: Mission, event: e.Attached, record: e.Record) -> Touched:
    node = mission.nodes[event.node]
    node.attach_wanted, node.cooldown_until = True, None
    return [node]


@on(e.Detached)
def _detached(mission: Mission, event: e.Detached, record: e.Record) -> Touched:
    node = mission.nodes[event.node]
    node.detached += (mission.nodes[event.child],)
    count_awaited(node, record.at)
    return [node]


@on(e.Answered)
def _answered(mission: Mission, event: e.Answered, record: e.Record) -> Touched:
    node = mission.nodes[event.node]
    asked = node.question
    if asked is None:
        raise BrokenLog(f"node {node.id} asked nothing")
    move(node, "answered", record.at)
    mission.asking.remove(node.id)
    node.answers += ((asked, event),)
    node.question_lapsed = mission.question_lapsed = event.by is None
    if event.by is None:
        node.uncharged += 1
        mission.owner_away |= event.granted is not None
    else:
        mission.owner_away = False
        if event.granted is not None:
            (mission.granted if event.granted else mission.refused).add(asked.question)
        if event.granted and asked.access:
            mission.access += (asked.access,)
    if asked.access and not event.granted:
        note_blocked(mission, asked.access)
    return [node]


def _restart_clock(mission: Mission, at: int) -> None:
    """The mission's time limit and its questions' count again, after a pause or an ending."""
    if mission.halted_at is not None:
        halted_ms = max(0, at - mission.halted_at)
        mission.halted_ms += halted_ms
        for id in mission.asking:
            mission.nodes[id].answer_by += halted_ms
        mission.halted_at = None


@on(e.Retried)
def _retried(mission: Mission, event: e.Retried, record: e.Record) -> Touched:
    reopened = [mission.nodes[node] for node in event.reopened]
    for node in reopened:
        move(node, "retried", record.at)
        node.result = node.failure = node.ended_at = None
        node.failures = node.stalls = node.hangs = node.spawn_failures = node.uncharged = 0
        node.trouble_told = False
        mission.unfinished += 1
        update_trouble(node, record)
    parents = [p for node in reopened for p in node.parents if not p.terminal]
    touched = list(dict.fromkeys(reopened + parents))
    for node in touched:
        count_awaited(node, record.at)
    if mission.root in reopened:
        move_mission(mission, "root-retried")
    mission.owner_away = False
    if not mission.paused:
        _restart_clock(mission, record.at)
    return touched


@on(e.Paused)
def _paused(mission: Mission, event: e.Paused, record: e.Record) -> Touched:
    move_mission(mission, "paused")
    mission.paused, mission.halted_at = event, record.at
    if event.cause != "owner":
        notices.add("paused", mission.root, notices.pause(mission, event), record)
    touched = [node for node in mission.nodes.values() if not node.terminal or node.live]
    for node in touched:
        node.reserved = False
    return touched


@on(e.Resumed)
def _resumed(mission: Mission, event: e.Resumed, record: e.Record) -> Touched:
    move_mission(mission, "resumed")
    mission.owner_away = False
    mission.budget = event.budget or mission.budget
    _restart_clock(mission, record.at)
    touched = [node for node in mission.nodes.values() if not node.terminal]
    for node in touched:
        node.uncharged = 0
    return touched


@on(e.ResultRead)
def _result_read(mission: Mission, event: e.ResultRead, record: e.Record) -> Touched:
    move_mission(mission, "read")
    return ()


@on(e.Archived)
def _archived(mission: Mission, event: e.Archived, record: e.Record) -> Touched:
    move_mission(mission, "archived")
    return ()


@on(e.Deleted)
def _deleted(mission: Mission, event: e.Deleted, record: e.Record) -> Touched:
    mission.deleted = True
    return ()


@on(e.Erasing)
def _erasing(mission: Mission, event: e.Erasing, record: e.Record) -> Touched:
    mission.erasure = "begun"
    mission.notices.clear()
    return [mission.root]


@on(e.Erased)
def _erased(mission: Mission, event: e.Erased, record: e.Record) -> Touched:
    mission.erasure = "done"
    return list(mission.nodes.values())


@on(e.Notified)
@on(e.Undelivered)
def _notified(mission: Mission, event: e.Notified | e.Undelivered, record: e.Record) -> Touched:
    """Deliveries are recorded in the order of the notices, so this one covers all before it.

    That keeps an old log independent of today's rules for notices. A notice that only today's
    rules raise is dropped at the next recorded delivery, and the delivery of one that they no
    longer raise is ignored.
    """
    while event.notice in mission.notices:
        del mission.notices[next(iter(mission.notices))]
    return ()
