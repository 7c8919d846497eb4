"""What one worker did in one attempt, as far as the log tells."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from heapq import merge
from typing import NamedTuple

from mission_es.domain import events as e
from mission_es.domain.state import Node
from mission_es.engine.watchdog import VERDICT_DELAY_S


class TimedInput(NamedTuple):
    """Something that came from outside the engine, and when."""

    time_ms: int
    position: float
    """Orders the inputs of one millisecond. An inferred input lies between two records.
    """
    event: e.Event


class WorkerContext(NamedTuple):
    """What a worker was given. Its recorded actions hold only if a replay gives it the same."""

    review: bool
    woken: bool
    children: tuple[tuple[str, str], ...]
    answers: tuple[bool | str | None, ...]

    @classmethod
    def of(cls, node: Node) -> "WorkerContext":
        dispatch = node.attempts[-1].dispatch
        return cls(
            bool(dispatch.review),
            bool(dispatch.conversation),
            tuple((child.id, child.status) for child in node.children if child.terminal),
            tuple(a.text if a.granted is None else a.granted for _, a in node.answers),
        )


@dataclass(slots=True, eq=False)
class RecordedAttempt:
    began_ms: int
    context: WorkerContext
    corrections: int
    """How many corrections the node had at the dispatch."""
    during: list[TimedInput] = field(default_factory=list)
    """What the worker did during the round. `afterwards` has what it did after its end."""
    ending: e.Ending | e.Failed | None = None
    ended_ms: int = 0
    """When the round ended, or the recording did."""
    own_ending: bool = False
    """The worker ended the round, rather than the engine or the owner."""
    afterwards: list[TimedInput] = field(default_factory=list)
    trial: list[TimedInput] = field(default_factory=list)
    """The outcome of the trial that this attempt began, and any pause for it. It may come later."""
    reset_at: int | None = None
    """When its provider said that its outage would end."""
    awaits_input: bool = False
    """Right after this dispatch, admission did what a replay has to be given: it closed the memory
    gate, or paused a mission whose budget the export leaves out."""


class LivenessSignals:
    """The activity and progress of a round, rebuilt from the clocks that its ending recorded.

    The log has only the longest and the last stretch of silence, and the same for time without
    output. Outside those, the worker is taken to be busy. Any time that the recorded engine did not
    observe, or by which it judged late, is put before `start`, where it counts against no worker.

    Times are milliseconds from the dispatch.
    """

    def __init__(self, recorded: RecordedAttempt, node: Node, round_limit_ms: int) -> None:
        """`round_limit_ms` is the limit that applied in the recording."""
        self._every_ms = max(1, node.mission.limits.stale_after_ms // 2)
        self._silent: list[tuple[int, int]] = []
        self._idle: list[tuple[int, int]] = []
        self._end = recorded.ended_ms - recorded.began_ms
        self.start = max(0, self._end - round_limit_ms + 1)
        ending = recorded.ending
        if not (isinstance(ending, e.Ending) and (clocks := ending.clocks)):
            return
        judged = isinstance(ending, e.Reclaimed) and ending.verdict is not None
        window, end = clocks.stale_after_ms, self._end - judged * round(VERDICT_DELAY_S * 1000)
        self.start = end - min(clocks.round_ms, clocks.round_limit_ms + judged)
        for spans, (since, until), last_ms in (
            (self._silent, clocks.longest_silence, clocks.silent_ms),
            (self._idle, clocks.longest_idle, clocks.idle_ms),
        ):
            since, until = since + end - clocks.round_ms, until + end - clocks.round_ms
            spans += [(max(since, until - window), until)]
            spans += [(end - min(last_ms, window + judged), self._end + 1)]

    def __iter__(self) -> Iterator[tuple[int, bool]]:
        """The time of each signal, and whether it is progress and not only activity."""
        edges = sorted(edge for span in (*self._silent, *self._idle) for edge in span)
        for time in merge(edges, range(self.start, self._end, self._every_ms)):
            if time <= self._end and not _within(self._silent, time):
                yield time, not _within(self._idle, time)


def _within(spans: list[tuple[int, int]], time: int) -> bool:
    return any(since < time < until for since, until in spans)
