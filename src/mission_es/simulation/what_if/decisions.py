"""The engine's decisions in a log, and the first point at which two runs differ."""

from collections import defaultdict, deque
from dataclasses import dataclass

from mission_es.domain import events as e
from mission_es.domain.decide import recovery
from mission_es.domain.values import NewNode


@dataclass(frozen=True, slots=True, eq=False)
class Decision:
    time_ms: int
    """Since the replay began, leaving out changes of the clock."""
    record: e.Record
    subject: str
    """The node, mission or provider that it is about."""
    key: tuple[object, ...]
    """Two decisions about one subject are the same if their keys are equal."""

    @property
    def text(self) -> str:
        match event := self.record.event:
            case e.Dispatched():
                return f"attempt {event.attempt} of node {event.node} was dispatched."
            case e.Reclaimed():
                ended = recovery.how_it_ended(event)
                return f"attempt {event.attempt} of node {event.node} {ended}"
            case e.Ending():
                ended = event.name.replace("-", " ")
                return f"attempt {event.attempt} of node {event.node} {ended}."
            case e.Reserved():
                return f"node {event.node} had waited long enough to go next."
            case e.Failed():
                return f"node {event.node} failed. {event.reason}"
            case e.Paused():
                return f"the mission paused. {event.reason}"
            case e.Answered():
                return f"the question of node {event.node} timed out."
        return f"{self.subject} had an outage."


def decision(record: e.Record, time_ms: int) -> Decision | None:
    key: tuple[object, ...]
    match event := record.event:
        case e.Dispatched():
            subject, key = event.node, (event.attempt, event.review, event.conversation)
        case e.Reclaimed():
            subject, key = event.node, (event.attempt, event.cause, event.verdict, event.counts)
        case e.Decomposed():
            new = tuple(child.id for child in event.children if isinstance(child, NewNode))
            subject, key = event.node, (event.attempt, new)
        case e.Ending():
            subject, key = event.node, (event.attempt,)
        case e.Failed():
            subject, key = event.node, (event.cause,)
        case e.Reserved() | e.Answered(by=None):
            subject, key = event.node, ()
        case e.Paused(cause="budget" | "looping"):
            subject, key = f"mission {record.stream}", (event.cause,)
        case e.ProviderPaused():
            subject, key = f"provider {event.outage.provider}", (event.outage.strikes,)
        case _:
            return None
    return Decision(time_ms, record, subject, (event.name, *key))


@dataclass(frozen=True, slots=True)
class Difference:
    """The next decision about one subject, in each run. None: that run had no more."""

    before: Decision | None
    after: Decision | None

    @property
    def earlier(self) -> Decision:
        return min(filter(None, (self.before, self.after)), key=lambda each: each.time_ms)


class Comparison:
    """Compares each decision of a run, as it is made, with the expected one for its subject.

    A decision that comes more than `slack_ms` earlier or later counts as a difference.
    """

    def __init__(self, expected: list[Decision], slack_ms: int) -> None:
        self._slack_ms = slack_ms
        self._ahead = deque(expected)
        self._by_subject: defaultdict[str, deque[Decision]] = defaultdict(deque)
        for each in expected:
            self._by_subject[each.subject].append(each)
        self._met: set[Decision] = set()
        self._differences: list[Difference] = []

    def see(self, made: Decision) -> None:
        queue = self._by_subject[made.subject]
        expected = queue.popleft() if queue else None
        if expected:
            self._met.add(expected)
        timely = expected and abs(expected.time_ms - made.time_ms) <= self._slack_ms
        if not (expected and timely and expected.key == made.key):
            self._differences.append(Difference(expected, made))

    def agrees(self, time_ms: int) -> bool:
        """So far nothing has differed, and nothing is overdue."""
        while self._ahead and self._ahead[0] in self._met:
            self._met.remove(self._ahead.popleft())
        overdue = self._ahead and self._ahead[0].time_ms + self._slack_ms < time_ms
        return not (self._differences or overdue)

    def first(self, mission: str) -> Difference | None:
        """Once the run is over: the mission's earliest difference."""
        missing = (Difference(queue[0], None) for queue in self._by_subject.values() if queue)
        own = (d for d in (*self._differences, *missing) if d.earlier.record.stream == mission)
        return min(own, key=lambda difference: difference.earlier.time_ms, default=None)
