"""The fold's steps for the events that end a round, a node or a worker."""

from mission_es.domain import events as e
from mission_es.domain import notices
from mission_es.domain.evolve.steps import (
    Touched,
    latest_attempt,
    move,
    move_attempt,
    move_mission,
    on,
    update_trouble,
)
from mission_es.domain.state import Attempt, Mission, Node
from mission_es.domain.transitions import NodeTrigger
from mission_es.domain.values import REJECTIONS


def _end_round(
    mission: Mission, event: e.Ending, record: e.Record, outcome: str
) -> tuple[Node, Attempt]:
    node, attempt = latest_attempt(mission, event)
    move_attempt(node, "worker-exited" if event.worker_ended else "round-ended")
    attempt.outcome, attempt.ending, attempt.ended_at = outcome, event.compact(), record.at
    return node, attempt


def finish_round(
    mission: Mission, event: e.Ending, record: e.Record, outcome: str
) -> tuple[Node, Attempt]:
    """End a round that its own worker ended. That also ends any row of hangs or failed starts."""
    node, attempt = _end_round(mission, event, record, outcome)
    mission.login_told = False
    if node.hangs or node.spawn_failures:
        node.hangs = node.spawn_failures = 0
        update_trouble(node, record)
    return node, attempt


def park(node: Node, attempt: Attempt) -> None:
    """Keep the attempt's conversation, to be woken for the node's next round."""
    if attempt.conversation:
        node.resumable = attempt


def _end_node(node: Node, trigger: NodeTrigger, result: str, record: e.Record) -> Touched:
    mission = node.mission
    if node.question:
        node.question_lapsed = mission.question_lapsed = True
    move(node, trigger, record.at)
    node.result, node.ended_at, node.ended_version = result, record.at, record.version
    node.cooldown_until = None
    node.awaited = 0
    mission.unfinished -= 1
    mission.troubled_nodes.discard(node.id)
    mission.asking.discard(node.id)
    touched = [node, *node.followers]
    for parent in node.parents:
        if parent.awaited and node not in parent.detached:
            parent.awaited -= 1
            if not parent.awaited:
                move(parent, "children-ended", record.at)
                touched.append(parent)
    if mission.reviews and node is mission.reviews[-1]:
        _after_review(node, record)
    if not node.parents:
        move_mission(mission, "root-ended")
        mission.halted_at = mission.halted_at or record.at
        notices.add("ended", node, notices.ending(node), record)
    return touched


def _after_review(reviewer: Node, record: e.Record) -> None:
    """The root's worker runs again for a new correction, or for findings if a review is left."""
    mission, root = reviewer.mission, reviewer.mission.root
    sent_back = reviewer.accepted is False and mission.has_reviews_left
    worked = next((each for each in reversed(root.attempts) if not each.dispatch.review), None)
    if worked and worked.baseline and worked.corrections_read < len(root.corrections):
        return
    if root.state == "ready" and mission.review_request and not (sent_back or reviewer.cancelled):
        move(root, "reviewed", record.at)
        root.proposal = mission.review_request.result


@on(e.Submitted)
def _submitted(mission: Mission, event: e.Submitted, record: e.Record) -> Touched:
    node, _ = finish_round(mission, event, record, "submitted")
    return _end_node(node, "submitted", event.result, record)


@on(e.GaveUp)
def _gave_up(mission: Mission, event: e.GaveUp, record: e.Record) -> Touched:
    node, _ = finish_round(mission, event, record, "gave-up")
    node.failure = event
    return _end_node(node, "failed", event.reason, record)


@on(e.Proposed)
def _proposed(mission: Mission, event: e.Proposed, record: e.Record) -> Touched:
    node, attempt = finish_round(mission, event, record, "submitted")
    park(node, attempt)
    node.proposal = event.result
    move(node, "proposed", record.at)
    return [node]


@on(e.Asked)
def _asked(mission: Mission, event: e.Asked, record: e.Record) -> Touched:
    node, attempt = finish_round(mission, event, record, "asked")
    park(node, attempt)
    mission.questions_asked += 1
    node.question, node.answer_by = event, event.until
    node.question_number = mission.questions_asked
    mission.asking.add(node.id)
    move(node, "asked", record.at)
    notices.add("question", node, notices.question(node, event), record)
    return [node]


@on(e.Reclaimed)
def _reclaimed(mission: Mission, event: e.Reclaimed, record: e.Record) -> Touched:
    node, attempt = _end_round(mission, event, record, event.cause)
    for counter in event.counts:
        setattr(node, counter, getattr(node, counter) + 1)
    if event.cause in ("vanished", "stalled", "hung", "repeating", "bad-request"):
        node.spawn_failures = 0
    if event.remembered:
        node.resumable = attempt
    node.cooldown_until = event.cooldown_until
    if event.cause in REJECTIONS:
        move(node, "rejected", record.at)
    else:
        move(node, "wake-failed" if event.cause == "wake-failed" else "taken-back", record.at)
    update_trouble(node, record)
    if event.outage == "login" and not mission.login_told:
        mission.login_told = True
        notices.add("login", node, notices.login(node, event), record)
    return [node]


@on(e.Failed)
def _failed(mission: Mission, event: e.Failed, record: e.Record) -> Touched:
    node = mission.nodes[event.node]
    if node.status == "running":
        move_attempt(node, "round-ended")
        attempt = node.attempts[-1]
        attempt.outcome, attempt.ending, attempt.ended_at = "cancelled", event, record.at
    node.failure = event
    return _end_node(node, "failed", event.reason, record)


@on(e.Abandoned)
def _abandoned(mission: Mission, event: e.Abandoned, record: e.Record) -> Touched:
    node, _ = latest_attempt(mission, event)
    move_attempt(node, "abandoned")
    update_trouble(node, record)
    return [node]


@on(e.Released)
def _released(mission: Mission, event: e.Released, record: e.Record) -> Touched:
    node, _ = latest_attempt(mission, event)
    move_attempt(node, "released")
    update_trouble(node, record)
    return [node, *node.children] if mission.created.workspace else [node]
