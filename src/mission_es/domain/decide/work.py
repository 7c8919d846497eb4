"""The decisions for a worker's calls. Only the worker of a node's open attempt may make them.

`ended` says that the worker has exited, as when a function returned its result.
"""

from mission_es.domain import events as e
from mission_es.domain import text
from mission_es.domain.decide import failure, recovery, review
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Attempt, Node
from mission_es.domain.values import Clocks

MAX_NOTES = 10_000
MAX_NOTES_CHARACTERS = 4_000_000
MAX_QUESTION = 8_000
MAX_DENIALS = 50


def holds(node: Node, attempt_number: int) -> bool:
    return node.status == "running" and attempt_number == len(node.attempts)


def authorise(node: Node, attempt_number: int) -> Attempt:
    """Refuse a worker whose round is over, with a reason that tells it to stop."""
    if holds(node, attempt_number):
        return node.attempts[-1]
    if attempt_number == len(node.attempts) and node.terminal:
        raise Refusal("terminal", f"Node {node.id} is {node.status} already; stop here.")
    if attempt_number == len(node.attempts) and node.awaited:
        raise Refusal(
            "has-children",
            f"Node {node.id} has unfinished children; stop here, and it runs again when they end.",
        )
    raise Refusal("not-owner", f"This claim no longer holds node {node.id}; stop here.")


def note(node: Node, attempt_number: int, analysis: object) -> list[e.Event]:
    attempt = authorise(node, attempt_number)
    written = text.required(analysis, "analysis").splitlines()
    known = {note.text for note in node.notes}
    lines = [line for line in dict.fromkeys(map(str.strip, written)) if line and line not in known]
    if len(known) + len(lines) > MAX_NOTES:
        raise Refusal("too-large", f"A node keeps {MAX_NOTES:,} lines of notes; write fewer.")
    if sum(map(len, known)) + sum(map(len, lines)) > MAX_NOTES_CHARACTERS:
        raise Refusal(
            "too-large", f"A node keeps {MAX_NOTES_CHARACTERS:,} characters of notes; write less."
        )
    if attempt.noted and not lines:
        return []
    return [e.Noted(node=node.id, attempt=attempt_number, lines=tuple(lines))]


def submit(
    node: Node,
    attempt_number: int,
    result: object,
    ended: bool = False,
    clocks: Clocks | None = None,
    accepted: bool | None = None,
    unchanged: bool | None = None,
) -> list[e.Event]:
    """`accepted` is a reviewer's verdict, for a replay whose export may lack the words."""
    attempt, mission = authorise(node, attempt_number), node.mission
    result = text.required(result, "result", text.MAX_RESULT)
    if mission.plan_unapproved:
        raise Refusal(
            "no-children",
            "The owner wants to approve a plan first; decompose, even into a single child.",
        )
    if mission.reviews and node.is_reviewer:
        verdict = e.Submitted(
            node=node.id,
            attempt=attempt_number,
            result=result,
            accepted=review.accepts(result) if accepted is None else accepted,
            worker_ended=ended,
            clocks=clocks,
        )
        return [verdict]
    must_merge = not attempt.dispatch.review and (mission.created.workspace or node.checks)
    kind: type[e.Proposed | e.Submitted] = e.Proposed if must_merge else e.Submitted
    event = kind(
        node=node.id,
        attempt=attempt_number,
        result=result,
        unchanged=unchanged,
        worker_ended=ended,
        clocks=clocks,
    )
    return failure.with_consequences(event, node) if isinstance(event, e.Submitted) else [event]


def give_up(
    node: Node,
    attempt_number: int,
    reason: object,
    ended: bool = False,
    clocks: Clocks | None = None,
) -> list[e.Event]:
    authorise(node, attempt_number)
    reason = text.required(reason, "reason")
    event = e.GaveUp(
        node=node.id, attempt=attempt_number, reason=reason, worker_ended=ended, clocks=clocks
    )
    return failure.with_consequences(event, node)


def ask(
    node: Node,
    attempt_number: int,
    question: object,
    assumption: object,
    now: int,
    clocks: Clocks | None = None,
) -> list[e.Event]:
    """End the round with a question. Only this node waits, and it holds no capacity or unit."""
    authorise(node, attempt_number)
    asked = e.Asked(
        node=node.id,
        attempt=attempt_number,
        question=text.required(question, "question", MAX_QUESTION),
        assumption=text.required(assumption, "assumption", MAX_QUESTION),
        until=now + node.mission.limits.answer_within_ms,
        clocks=clocks,
    )
    return [asked]


def permit(
    node: Node,
    attempt_number: int,
    action: str,
    now: int,
    clocks: Clocks | None = None,
    access: str | None = None,
) -> list[e.Event] | None:
    """None if the owner has allowed the action; else a denial, or the end of the round to ask.

    `access` is the entry of `allow` that the action amounts to, if it is to cross the sandbox.
    """
    authorise(node, attempt_number)
    mission, action = node.mission, text.repair(action)
    if action in mission.granted or access in mission.access:
        return None
    wait_ms = mission.limits.answer_within_ms
    # An action too long to show in full is denied, since the owner must see what they allow.
    if not wait_ms or mission.owner_away or action in mission.refused or len(action) > MAX_QUESTION:
        return deny(node, attempt_number, action, access)
    until = now + wait_ms
    asked = e.Asked(
        node=node.id,
        attempt=attempt_number,
        question=action,
        until=until,
        clocks=clocks,
        access=access,
    )
    return [asked]


def deny(node: Node, attempt_number: int, action: str, access: str | None = None) -> list[e.Event]:
    """The sandbox may report a block after the round has ended, while its worker still lives."""
    attempt = node.attempts[attempt_number - 1]
    denied = e.Denied(node=node.id, attempt=attempt_number, action=action, access=access)
    return (
        [] if denied.action in attempt.denials or len(attempt.denials) >= MAX_DENIALS else [denied]
    )


def time_out(node: Node, now: int) -> list[e.Event]:
    """Nobody answered: a question goes on under its assumption, and a permission is denied."""
    asked = node.question
    if asked is None or now < node.answer_by or node.mission.paused:
        return []
    granted = None if asked.assumption else False
    answered = e.Answered(node=node.id, text=asked.assumption or "no", granted=granted)
    return [answered, *recovery.pause_if_looping(node)]


def report_usage(node: Node, usage: e.Used) -> list[e.Event]:
    """Totals may come while the worker lives, even after its round has ended."""
    attempt = node.live
    if attempt is None or attempt.number != usage.attempt:
        return []
    if attempt.usage:  # a total that this report leaves out stands
        usage = attempt.usage.model_copy(update=usage.model_dump(exclude_none=True))
    return [] if usage == attempt.usage else [usage]
