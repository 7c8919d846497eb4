"""The cause of a node's status, and the path from a parent down to the node that explains it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from mission_es.audit.explain import attempts
from mission_es.audit.explain.attempts import counted, quoted, sentence
from mission_es.audit.explain.mission_history import MissionHistory, Statement
from mission_es.domain import events as e
from mission_es.domain.notices import label
from mission_es.domain.quantities import format_duration
from mission_es.domain.scheduling import admission
from mission_es.domain.state import QUEUED, Attempt, Node, walk
from mission_es.domain.text import one_line
from mission_es.domain.values import REJECTIONS

CITED_HOLDERS = 3


def trail(node: Node) -> list[Node]:
    """From a node down to the first failure below it, or to what holds it up most."""
    nodes = {node: None}
    step = _holding_up(node) or _failed_before(node) or _first(_below(node))
    while step and step not in nodes:
        nodes[step] = None
        step = _failed_before(step) if step.terminal else None
    return list(nodes)


def failures_below(node: Node) -> list[Node]:
    """The failed descendants, in the order of failing. Cancelled ones explain nothing."""
    return sorted(filter(_has_failed, _below(node)), key=lambda other: other.ended_version)


def _below(node: Node) -> Iterator[Node]:
    return walk(node.children, lambda other: other.children)


def _has_failed(node: Node) -> bool:
    return node.status == "failed" and getattr(node.failure, "cause", None) != "cancelled"


def _first(nodes: Iterable[Node]) -> Node | None:
    return min(filter(_has_failed, nodes), key=lambda node: node.ended_version, default=None)


def _failed_before(node: Node) -> Node | None:
    if isinstance(node.failure, e.Failed) and node.failure.prerequisite:
        return _first(node.after)
    return _first(node.children)


def _holding_up(node: Node) -> Node | None:
    paused = node.mission.paused

    def urgency(other: Node) -> tuple[bool, ...]:
        blamed = bool(paused and paused.node == other.id)
        return blamed, bool(other.question), other.troubled, bool(setback(other)), bool(other.live)

    if node.terminal:
        return None
    leaves = (other for other in walk(node.needs(), Node.needs) if not other.needs())
    return max(leaves, key=urgency, default=None)


def setback(node: Node) -> Attempt | None:
    """The latest attempt that went wrong, unless a later one has put that right."""
    for attempt in reversed(node.attempts):
        event = attempt.ending
        if isinstance(event, e.Reclaimed) and event.cause != "paused":
            return attempt
        if isinstance(event, e.Submitted | e.Decomposed | e.GaveUp):
            break
    return None


def cause(case: MissionHistory, node: Node) -> list[Statement]:
    """The statements about a node's status that its own events support."""
    said = [_failed(case, node) if node.status == "failed" else _standing(case, node)]
    if attempt := setback(node):
        said += _went_wrong(case, node, attempt)
    if node.attempts and (denials := _denials(case, node)):
        said.append(denials)
    if attempt and (gap := attempts.blind_spot(attempt)):
        said.append(case.say(gap, attempt.ending))
    return said


def _failed(case: MissionHistory, node: Node) -> Statement:
    event, name = node.failure, label(node)
    assert event
    if isinstance(event, e.GaveUp):
        text = f"{name} failed: its worker gave up, saying {quoted(event.reason, 500)}"
    elif event.cause == "cancelled":
        when = "" if node.attempts else " before it ran"
        text = f"{name} was cancelled{when}, with the reason {quoted(event.reason, 200)}"
    elif event.cause == "prerequisite":
        text = f"{name} failed without running: its prerequisite {event.prerequisite} failed"
    elif event.cause == "failed-starts":
        text = f"{name} failed after {counted(node.spawn_failures, 'failed start')} in a row"
    else:
        text = f"{name} failed after {counted(node.failures, 'failed attempt')}"
    return case.say(sentence(text), event)


def _standing(case: MissionHistory, node: Node) -> Statement:
    name, since = label(node), case.since(node)
    if node.status == "done":
        tries = counted(len(node.attempts), "attempt")
        lost = sum(isinstance(attempt.ending, e.Reclaimed) for attempt in node.attempts)
        taken = f", {lost} of them taken back" if lost else ""
        return case.say(f"{name} is done, after {tries}{taken}.", since)
    if paused := node.mission.paused:
        return case.say(sentence(f"{name} is paused. {one_line(paused.reason, 500)}"), paused)
    if node.status == "running":
        attempt = node.attempts[-1]
        return case.say(f"{name}: attempt {attempt.number} {attempts.ending(case, attempt)}", since)
    if node.status == "blocked":
        states = Counter("queued" if n.status in QUEUED else n.status for n in _below(node))
        below = ", ".join(f"{count:,} {state}" for state, count in sorted(states.items()))
        some = f"{node.awaited:,} of " if node.awaited < len(node.children) else ""
        waits = f"{some}its {counted(len(node.children), 'child', 'children')}"
        return case.say(f"{name} is waiting for {waits} (below it: {below}).", since)
    return _queued(case, node)


def _queued(case: MissionHistory, node: Node) -> Statement:
    since, world = case.since(node), case.world
    queued = f"{label(node)} has been queued for {format_duration(max(0, case.now - since.at))}"
    waiting = case.waiting_for(node)
    if waiting is None:
        return case.say(f"{queued}, and nothing in the log holds it back.", since)
    words = admission.in_words(waiting)
    sources: Sequence[e.Event | e.Record | None] = ()
    match waiting.get("resource") or waiting["reason"]:
        case "owner" if node.question:
            words = f"it {attempts.ending(case, node.attempts[-1])}"
        case "provider":
            words += f": {one_line(waiting['detail'], 300)}" if waiting["detail"] else ""
            sources = [
                record
                for record in case.engine
                if isinstance(record.event, e.ProviderPaused)
                and record.event.outage.provider == node.provider
            ][-1:]
        case "memory":
            sources = [world.engine.gate]
        case "worker":
            sources = [case.last_of_engine(e.EngineStarted)]
        case "unit" if node.unit:
            sources = [next(world.load.leases.overlapping(node.unit)).attempts[-1].dispatch]
        case "cpu" | "slot":
            holders = sorted(world.load.holders, key=lambda holder: holder.order)[:CITED_HOLDERS]
            more = len(world.load.holders) - len(holders)
            ids = ", ".join(map(case.called, holders)) + (f" and {more} more" if more else "")
            words += f" (running: {ids})"
            sources = [holder.attempts[-1].dispatch for holder in holders]
    return case.say(sentence(f"{queued}, because {words}"), since, *sources)


def _went_wrong(case: MissionHistory, node: Node, attempt: Attempt) -> Iterator[Statement]:
    """Describe the attempt with the run of like ones before it, and a differing first one."""
    first = attempt.number
    while first > 1 and attempts.alike(node.attempts[first - 2], attempt):
        first -= 1
    subject = f"Attempt {first}"
    if first < attempt.number:
        joint = "and" if first + 1 == attempt.number else "to"
        subject = f"Each of attempts {first} {joint} {attempt.number}"
        if node.terminal and (first, attempt.number) == (1, node.failures + node.spawn_failures):
            subject = "Each"
    yield _told(case, attempt, subject)
    # Later attempts often trip over what the first one left behind.
    afresh = max((case.place(r).version for r in _retries(case, node)), default=0)
    earliest = next((a for a in node.attempts if a.version > afresh and _counted(a)), attempt)
    if node.terminal and earliest.number < first and not attempts.alike(earliest, attempt):
        yield _told(case, earliest, f"Before that, attempt {earliest.number}")


def _retries(case: MissionHistory, node: Node) -> Iterator[e.Retried]:
    events = (change.record.event for change in case.changes[node])
    return (event for event in events if isinstance(event, e.Retried) and node.id in event.reopened)


def _counted(attempt: Attempt) -> bool:
    return isinstance(attempt.ending, e.Reclaimed) and bool(attempt.ending.counts)


def _told(case: MissionHistory, attempt: Attempt, subject: str) -> Statement:
    if attempt.outcome in REJECTIONS:
        subject = f"In attempt {attempt.number} its result"
    return case.say(f"{subject} {attempts.ending(case, attempt)}", attempt.ending)


def _denials(case: MissionHistory, node: Node) -> Statement | None:
    """The permissions that were denied, at once or by the owner, unless the node is done."""
    denied: dict[str, e.Event] = {event.action: event for event in case.about(node, e.Denied)}
    denied |= {asked.question: reply for asked, reply in node.answers if reply.granted is False}
    if not denied or node.status == "done":
        return None
    shown = list(denied)[-3:]
    more = f"; and {len(denied) - len(shown)} more" if len(denied) > len(shown) else ""
    listed = "; ".join(one_line(action, 120) for action in shown)
    return case.say(
        sentence(f"It was denied permission to: {listed}{more}"), *map(denied.get, shown)
    )
