"""The cause of a node's status, and the path from a parent down to the node that explains it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from mission_es.audit.explain import attempts
from mission_es.audit.explain.attempts import count_of, quoted, sentence
from mission_es.audit.explain.mission_history import MissionHistory, Statement
from mission_es.domain import events as e
from mission_es.domain.notices import label
from mission_es.domain.quantities import format_duration
from mission_es.domain.scheduling import admission
from mission_es.domain.state import QUEUED, Attempt, Mission, Node, walk
from mission_es.domain.text import one_line
from mission_es.domain.values import REJECTIONS

CITED_HOLDERS = 3


def path_to_cause(node: Node) -> list[Node]:
    """From a node down to the first failure below it, or to what holds it up most."""
    nodes = {node: None}
    step = _main_blocker(node) or _failed_before(node) or _first_failed(_descendants(node))
    while step and step not in nodes:
        nodes[step] = None
        step = _failed_before(step) if step.terminal else None
    return list(nodes)


def failures_below(node: Node) -> list[Node]:
    """The failed descendants, in the order of failing. Cancelled ones explain nothing."""
    return sorted(filter(_has_failed, _descendants(node)), key=lambda other: other.ended_version)


def first_failures(node: Node) -> list[Node]:
    """Where a node's failure began: the ends of all its chains of failed children and
    prerequisites. That is the node itself if it has none, or if it was cancelled."""

    def failed_before(other: Node) -> list[Node]:
        return list(filter(_has_failed, (*other.children, *other.after)))

    if not _has_failed(node):
        return [node]
    return [other for other in walk([node], failed_before) if not failed_before(other)]


def _descendants(node: Node) -> Iterator[Node]:
    return walk(node.children, lambda other: other.children)


def _has_failed(node: Node) -> bool:
    return node.status == "failed" and getattr(node.failure, "cause", None) != "cancelled"


def _first_failed(nodes: Iterable[Node]) -> Node | None:
    return min(filter(_has_failed, nodes), key=lambda node: node.ended_version, default=None)


def _failed_before(node: Node) -> Node | None:
    if isinstance(node.failure, e.Failed) and node.failure.prerequisite:
        return _first_failed(node.after)
    return _first_failed(node.children)


def _main_blocker(node: Node) -> Node | None:
    paused = node.mission.paused

    def urgency(other: Node) -> tuple[bool, ...]:
        blamed = bool(paused and paused.node == other.id)
        return (
            blamed,
            bool(other.question),
            other.troubled,
            bool(last_reclaimed(other)),
            bool(other.live),
        )

    if node.terminal:
        return None
    leaves = (other for other in walk(node.needs(), Node.needs) if not other.needs())
    return max(leaves, key=urgency, default=None)


def last_reclaimed(node: Node) -> Attempt | None:
    """The latest attempt that went wrong, unless a later one has put that right."""
    for attempt in reversed(node.attempts):
        event = attempt.ending
        if isinstance(event, e.Reclaimed) and event.cause != "paused":
            return attempt
        if isinstance(event, e.Submitted | e.Decomposed | e.GaveUp | e.ReviewRequested):
            break
    return None


def cause(history: MissionHistory, node: Node) -> list[Statement]:
    """The statements about a node's status that its own events support."""
    said = [_failed(history, node) if node.status == "failed" else _current_status(history, node)]
    if attempt := last_reclaimed(node):
        said += _went_wrong(history, node, attempt)
    if not node.parents:
        said += _of_the_whole_mission(history, node.mission)
    if node.attempts and (denials := _denials(history, node)):
        said.append(denials)
    if attempt and (gap := attempts.missing_evidence(attempt)):
        said.append(history.cite(gap, attempt.ending))
    return said


def _of_the_whole_mission(history: MissionHistory, mission: Mission) -> Iterator[Statement]:
    """Where it came from, its review, and what has become of its branch."""
    if earlier := mission.created.follows:
        yield history.cite(f"It follows up mission {earlier}.", history.records[0])
    if mission.reviews and (last := mission.reviews[-1]).accepted is not None:
        how = "accepted the work" if last.accepted else f"says {quoted(last.result or '', 300)}"
        yield history.cite(sentence(f"{last.title} {how}"), last.attempts[-1].ending)
    for event in history.events_of(None, e.Pushed)[-1:]:
        failure = f"Its pull request could not be opened. {one_line(event.error or '', 300)}"
        yield history.cite(f"Its pull request is {event.url}." if event.url else failure, event)
    for landed in history.events_of(None, e.Landed)[-1:]:
        yield history.cite(f"It landed on {landed.into} as {landed.commit[:12]}.", landed)
    for cleaned in history.events_of(None, e.Cleaned):
        yield history.cite("Its refs and private files have been removed.", cleaned)


def _failed(history: MissionHistory, node: Node) -> Statement:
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
        text = f"{name} failed after {count_of(node.spawn_failures, 'failed start')} in a row"
    else:
        text = f"{name} failed after {count_of(node.failures, 'failed attempt')}"
    return history.cite(sentence(text), event)


def _current_status(history: MissionHistory, node: Node) -> Statement:
    name, since = label(node), history.last_status_change(node)
    if node.status == "done":
        tries = count_of(len(node.attempts), "attempt")
        lost = sum(isinstance(attempt.ending, e.Reclaimed) for attempt in node.attempts)
        taken = f", {lost} of them taken back" if lost else ""
        return history.cite(f"{name} is done, after {tries}{taken}.", since)
    if paused := node.mission.paused:
        return history.cite(sentence(f"{name} is paused. {one_line(paused.reason, 500)}"), paused)
    if node.status == "running":
        attempt = node.attempts[-1]
        return history.cite(
            f"{name}: attempt {attempt.number} {attempts.describe_ending(history, attempt)}", since
        )
    if node.status == "blocked":
        states = Counter("queued" if n.status in QUEUED else n.status for n in _descendants(node))
        if history.no_engine_since is not None and "running" in states:
            states["stopped"] = states.pop("running")
        below = ", ".join(f"{count:,} {state}" for state, count in sorted(states.items()))
        some = f"{node.awaited:,} of " if node.awaited < len(node.children) else ""
        waits = f"{some}its {count_of(len(node.children), 'child', 'children')}"
        return history.cite(f"{name} is waiting for {waits} (below it: {below}).", since)
    return _queued(history, node)


def _queued(history: MissionHistory, node: Node) -> Statement:
    since, world = history.last_status_change(node), history.world
    queued = f"{label(node)} has been queued for {format_duration(max(0, history.now - since.at))}"
    if history.no_engine_since is not None and not node.question:
        return history.cite(f"{queued}, and waits for an engine.", since)
    waiting = history.waiting_for(node)
    if waiting is None:
        return history.cite(f"{queued}, and nothing in the log holds it back.", since)
    words = admission.in_words(waiting)
    sources: Sequence[e.Event | e.Record | None] = ()
    match waiting.get("resource") or waiting["reason"]:
        case "owner" if node.question:
            words = f"it {attempts.describe_ending(history, node.attempts[-1])}"
        case "provider":
            words += f": {one_line(waiting['detail'], 300)}" if waiting["detail"] else ""
            sources = [
                record
                for record in history.engine_records
                if isinstance(record.event, e.ProviderPaused)
                and record.event.outage.provider == node.provider
            ][-1:]
        case "memory":
            sources = [world.engine.gate]
        case "worker":
            sources = [history.last_engine_record(e.EngineStarted)]
        case "unit" if node.unit:
            sources = [next(world.load.leases.overlapping(node.unit)).attempts[-1].dispatch]
        case "cpu" | "slot":
            holders = sorted(world.load.holders, key=lambda holder: holder.order)[:CITED_HOLDERS]
            more = len(world.load.holders) - len(holders)
            ids = ", ".join(map(history.name_of, holders)) + (f" and {more} more" if more else "")
            words += f" (running: {ids})"
            sources = [holder.attempts[-1].dispatch for holder in holders]
    return history.cite(sentence(f"{queued}, because {words}"), since, *sources)


def _went_wrong(history: MissionHistory, node: Node, attempt: Attempt) -> Iterator[Statement]:
    """Describe the attempt with the run of like ones before it, and a differing first one."""
    first = attempt.number
    while first > 1 and attempts.ended_alike(node.attempts[first - 2], attempt):
        first -= 1
    subject = f"Attempt {first}"
    if first < attempt.number:
        joint = "and" if first + 1 == attempt.number else "to"
        subject = f"Each of attempts {first} {joint} {attempt.number}"
        if node.terminal and (first, attempt.number) == (1, node.failures + node.spawn_failures):
            subject = "Each"
    yield _describe_attempt(history, attempt, subject)
    # Later attempts often trip over what the first one left behind.
    retried_version = max(
        (history.record_of(r).version for r in _retries(history, node)), default=0
    )
    earliest = next(
        (a for a in node.attempts if a.version > retried_version and _was_charged(a)), attempt
    )
    if node.terminal and earliest.number < first and not attempts.ended_alike(earliest, attempt):
        yield _describe_attempt(history, earliest, f"Before that, attempt {earliest.number}")


def _retries(history: MissionHistory, node: Node) -> Iterator[e.Retried]:
    events = (change.record.event for change in history.status_changes[node])
    return (event for event in events if isinstance(event, e.Retried) and node.id in event.reopened)


def _was_charged(attempt: Attempt) -> bool:
    return isinstance(attempt.ending, e.Reclaimed) and bool(attempt.ending.counts)


def _describe_attempt(history: MissionHistory, attempt: Attempt, subject: str) -> Statement:
    if attempt.outcome in REJECTIONS:
        subject = f"In attempt {attempt.number} its result"
    return history.cite(f"{subject} {attempts.describe_ending(history, attempt)}", attempt.ending)


def _denials(history: MissionHistory, node: Node) -> Statement | None:
    """The permissions that were denied, at once or by the owner, unless the node is done."""
    denied: dict[str, e.Event] = {
        event.action: event for event in history.events_of(node, e.Denied)
    }
    denied |= {asked.question: reply for asked, reply in node.answers if reply.granted is False}
    if not denied or node.status == "done":
        return None
    shown = list(denied)[-3:]
    more = f"; and {len(denied) - len(shown)} more" if len(denied) > len(shown) else ""
    listed = "; ".join(one_line(action, 120) for action in shown)
    return history.cite(
        sentence(f"It was denied permission to: {listed}{more}"), *map(denied.get, shown)
    )
