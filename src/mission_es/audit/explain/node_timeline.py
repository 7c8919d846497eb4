"""The parts of `why` beside the attempts: corrections, what happened meanwhile, and time spent."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise, takewhile

from mission_es.audit.explain.attempts import quoted, sentence
from mission_es.audit.explain.mission_history import MissionHistory
from mission_es.audit.explain.view_types import CorrectionView, TimedStatement, TimeSpent
from mission_es.domain import events as e
from mission_es.domain.commands import Interface
from mission_es.domain.decide.actor import actor
from mission_es.domain.quantities import format_duration, instant
from mission_es.domain.state import QUEUED, Node
from mission_es.domain.text import one_line
from mission_es.domain.values import Budget

MAX_ENTRIES = 30


def corrections(history: MissionHistory, node: Node) -> list[CorrectionView]:
    """Each correction that applies to the node, and the first attempt that read it."""
    marks = [
        (event.count if isinstance(event, e.CorrectionsRead) else event.baseline.corrections, event)
        for event in history.events_of(node, e.AttemptEvent)
        if isinstance(event, e.CorrectionsRead | e.BaselineRecorded)
    ]
    found: list[CorrectionView] = []
    for index, correction in enumerate(node.corrections):
        made = history.events_of(history.mission.nodes[correction.node], e.Corrected)
        source = next(event for event in made if event.text == correction.text)
        read = next((event for count, event in marks if count > index), None)
        fate = f"was read by attempt {read.attempt}" if read else "has not been read by any attempt"
        said = history.cite(f"{quoted(correction.text)} {fate}.", source, read)
        found.append(
            {
                "correction": correction.text,
                "node": correction.node,
                "read": read is not None,
                "read_by": read.attempt if read else None,
                **said.view(),
            }
        )
    return found


def meanwhile(history: MissionHistory, node: Node) -> list[TimedStatement]:
    """What the owner and the engine did in the node's lifetime, up to `MAX_ENTRIES` of it."""
    first = history.status_changes[node][0].record.position
    last = history.last_status_change(node).position if node.terminal else None
    records = sorted(
        (*history.records, *history.engine_records), key=lambda record: record.position
    )
    entries: list[TimedStatement] = [
        {"at": instant(record.at), **history.cite(sentence(text), record).view()}
        for record in records
        if first < record.position <= (last or record.position)
        and (text := _entry(history, node, record.event))
    ]
    if (cut := len(entries) - MAX_ENTRIES) > 1:
        note = f"{cut:,} earlier entries are left out; `mission log` has them."
        entries[:cut] = [{**entries[0], "text": note}]
    return entries


def _entry(history: MissionHistory, node: Node, event: e.Event) -> str | None:
    if isinstance(event, e.AttemptEvent):
        return None
    provider = node.worker.provider
    match event:
        case e.Paused(cause="owner", by=str(by), via=str()):
            return f"The mission was paused by {_actor(node, by, event)}"
        case e.Paused():
            by_whom = f" by {_actor(node, event.by, event)}" if event.by else ""
            return f"The mission was paused{by_whom}. {one_line(event.reason, 300)}"
        case e.TrialEnded():
            error = f" {one_line(event.evidence.error or '', 300)}" if event.evidence else ""
            how = "could not start" if event.outcome == "unable" else event.outcome
            return f"On the starting commit, the check {how}.{error}"
        case e.Reconfigured():
            changes = _changes(history, event)
            return f"Its settings were changed by {_actor(node, event.by, event)}{changes}"
        case e.Attached() if event.node == node.id:
            person = actor(node.mission, event.by).capitalize()
            return f"{person} attached to it, and had its next round"
        case e.PlanApproved():
            return f"The plan was approved by {_actor(node, event.by, event)}"
        case e.Resumed():
            budget = ", with a new budget" if event.budget else ""
            return f"The mission was resumed by {_actor(node, event.by, event)}{budget}"
        case e.Failed(cause="cancelled", by=str(by)) if event.node == node.id:
            return f"It was cancelled by {_actor(node, by, event)}"
        case e.Undelivered():
            return f"A notice was given up undelivered: {one_line(event.error, 200)}"
        case e.Retried() if node.id in event.reopened:
            return f"It was retried by {_actor(node, event.by, event)}, and its counts began afresh"
        case e.Answered() if event.node == node.id:
            who = event.by and _actor(node, event.by, event)
            if event.granted is not None:
                verdict = "granted" if event.granted else "denied"
                return f"The permission was {verdict}{f' by {who}' if who else ': nobody answered'}"
            said = f"It was answered by {who}:" if who else "Nobody answered, so it assumed"
            return f"{said} {quoted(event.text)}"
        case e.Detached() if event.node == node.id:
            return f"It stopped waiting for {event.child}, which another parent still needs"
        case e.Reserved() if event.node == node.id:
            return f"After waiting {format_duration(event.waited_ms)}, it reserved the next turn"
        case e.GapObserved() if event.gap_ms < 0:
            return f"The clock was set back by {format_duration(-event.gap_ms)}"
        case e.GapObserved():
            why = "the store was away" if event.cause == "store" else "asleep, stopped or set ahead"
            gap = format_duration(event.gap_ms)
            return f"The engine saw nothing for {gap} ({why}); nobody was charged"
        case e.ProviderPaused(outage=outage) if outage.provider == provider:
            detail = outage.detail and f": {one_line(outage.detail, 200)}"
            return f"{provider} was paused ({outage.kind}) until {instant(outage.until)}{detail}"
        case e.ProviderRecovered() if event.provider == provider:
            return f"{provider} answered again"
        case e.GateClosed():
            free = "unknown" if event.free_memory is None else f"{event.free_memory >> 20:,} MiB"
            return f"Nothing could start, since free memory was {free}"
        case e.Narrowed():
            return f"Pressure on the machine left {event.share:.0%} of its capacity"
    return _FIXED_ENTRIES.get(type(event))


def _changes(history: MissionHistory, event: e.Reconfigured) -> str:
    """Each setting that the event changed, with its new value."""
    before: e.Created | e.Reconfigured = event
    budget = None
    for earlier in takewhile(lambda r: r.event is not event, history.records):
        if isinstance(earlier.event, e.Created | e.Reconfigured):
            before, budget = earlier.event, earlier.event.budget
        elif isinstance(earlier.event, e.Resumed):
            budget = earlier.event.budget or budget
    old, new = _settings(before, budget), _settings(event, event.budget)
    changed = ", ".join(f"{name} to {value}" for name, value in new.items() if old[name] != value)
    return changed and f": {changed}"


def _settings(event: e.Created | e.Reconfigured, budget: Budget | None) -> dict[str, str]:
    worker = event.worker
    values: dict[str, object] = {
        "agent": worker.target,
        "model": worker.model,
        "permissions": worker.permissions,
        "allow": (", ".join(worker.allow) and quoted(", ".join(worker.allow))) or None,
        "check": event.check and quoted(event.check),
    }
    for name, value in (*event.limits, *(budget or Budget())):
        is_time = name.endswith("_ms") and value is not None
        values[name.removesuffix("_ms")] = format_duration(value) if is_time else value
    return {name: "none" if v is None else one_line(str(v), 300) for name, v in values.items()}


def _actor(node: Node, by: str, event: e.Commanded) -> str:
    return actor(node.mission, by) + (f" through {_INTERFACES[event.via]}" if event.via else "")


_INTERFACES: dict[Interface, str] = {
    "python": "Python",
    "cli": "the command line",
    "http": "HTTP",
    "mcp": "MCP",
    "panel": "the panel",
}

_FIXED_ENTRIES: dict[type[e.Event], str] = {
    e.GateOpened: "There was enough free memory again",
    e.EngineStarted: "An engine started",
    e.EngineStopped: "The engine stopped",
    e.ConnectionLost: "The engine lost its connection to the store",
}

_REASON_WORDS = {
    "running": "running",
    "children": "waiting for its children",
    "failed": "failed, until it was retried",
    "queued": "queued; the log doesn't say for what",
    "capacity": "waiting for cores",
    "memory": "waiting for memory",
    "slot": "waiting for a worker slot",
    "unit": "waiting for its unit",
    "aging": "behind a node that had waited longer",
    "cooldown": "cooling down",
    "after": "waiting for what it runs after",
    "paused": "paused",
    "provider": "waiting for its provider",
    "owner": "waiting for the owner's answer",
    "engine": "with no engine alive",
    "stopping": "waiting for a worker to end",
    "worker": "waiting for an engine with its kind of worker",
}


def time_spent(history: MissionHistory, node: Node) -> list[TimeSpent]:
    """Where the node's time went, the largest part first. The parts add up to its whole life."""
    spent: Counter[str] = Counter()
    cited: dict[str, list[e.Record]] = {}
    for reason, span_ms, record in _time_spans(history, node):
        if span_ms > 0:
            spent[reason] += span_ms
            cited.setdefault(reason, []).append(record)

    def part(key: str, spent_ms: int) -> TimeSpent:
        reason = key.removeprefix("now-")
        words = "in the queue, and at present " * (reason != key) + _REASON_WORDS.get(
            reason, reason
        )
        return {"reason": reason, "spent_ms": spent_ms, **history.cite(words, *cited[key]).view()}

    return [part(*item) for item in spent.most_common()]


def _time_spans(history: MissionHistory, node: Node) -> Iterator[tuple[str, int, e.Record]]:
    """Each span of the node's life: what it was spent on, its length, and the event that shows it.

    A finished wait is split by reason, as the `Dispatched` event that ended it records.
    """
    for change, following in pairwise([*history.status_changes[node], None]):
        assert change
        if following is None and node.terminal:
            return
        start, end = change.record.at, following.record.at if following else history.now
        if not (following or history.mission.paused) and (since := history.no_engine_since):
            end = max(start, min(since, end))
            last = history.last_engine_record(e.EngineStopped, e.EngineStarted)
            yield "engine", history.now - end, last or change.record
        span_ms = end - start
        if change.status not in QUEUED:
            yield change.status.replace("blocked", "children"), span_ms, change.record
            continue
        if following and isinstance(dispatch := following.record.event, e.Dispatched):
            # An engine counts only the waiting that it saw, and a pause may outlast the engine.
            waited = dict(dispatch.waited or {})
            unseen_ms = max(0, span_ms - sum(waited.values()))
            seen_ms = waited.get("paused", 0)
            paused_ms = min(_paused_ms(history, start, end), seen_ms + unseen_ms)
            for reason, waited_ms in (waited | {"paused": max(seen_ms, paused_ms)}).items():
                yield reason, min(waited_ms, span_ms), following.record
                span_ms -= min(waited_ms, span_ms)
        waiting = None if following else history.waiting_for(node)
        yield f"now-{waiting['reason']}" if waiting else "queued", span_ms, change.record


def _paused_ms(history: MissionHistory, start: int, end: int) -> int:
    """For how much of a period the mission was paused."""
    return sum(max(0, min(end, to) - max(start, since)) for since, to in history.past_pauses)
