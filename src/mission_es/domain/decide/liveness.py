"""A running round's two clocks, and the verdict that its worker has stalled or hung.

The times here come from the engine's `ObservedClock`, which stands still while the engine can't
watch its workers.
"""

from typing import NamedTuple

from mission_es.domain import events as e
from mission_es.domain.decide import recovery
from mission_es.domain.state import Node
from mission_es.domain.values import Clocks, Evidence, Verdict

TRAILING_MS = 5_000


class LivenessClocks:
    """When a worker last showed activity and progress. Heartbeats change this, and not the log."""

    __slots__ = ("_idle", "_silence", "active_at", "awaits_model", "began_at", "progress_at")

    def __init__(self, now: int) -> None:
        self.began_at = self.active_at = self.progress_at = now
        self.awaits_model = False
        """An agent has no tool call open, so if it is silent it is waiting for its model."""
        self._silence = self._idle = (0, 0)

    def activity(self, now: int) -> None:
        if now > self.active_at:
            self._silence = self._longer(self._silence, self.active_at, now)
            self.active_at = now

    def progress(self, now: int) -> None:
        self.activity(now)
        if now > self.progress_at:
            self._idle = self._longer(self._idle, self.progress_at, now)
            self.progress_at = now

    def _longer(self, span: tuple[int, int], start: int, end: int) -> tuple[int, int]:
        longer = end - start > span[1] - span[0]
        return (start - self.began_at, end - self.began_at) if longer else span

    def read(self, node: Node, now: int) -> Clocks:
        return Clocks(
            round_ms=max(0, now - self.began_at),
            silent_ms=max(0, now - self.active_at),
            idle_ms=max(0, now - self.progress_at),
            longest_silence=self._silence,
            longest_idle=self._idle,
            stale_after_ms=node.mission.limits.stale_after_ms,
            round_limit_ms=node.longest_round_ms,
        )

    def due(self, node: Node) -> int:
        """The moment at which the round times out, if nothing more is heard."""
        window_ms = node.mission.limits.stale_after_ms
        # Activity just after the last output belongs to that output. A worker that then falls
        # silent has stalled, and is not one that is alive without output.
        trailing_ms = min(TRAILING_MS, window_ms // 2)
        only_trailing = self.active_at - self.progress_at <= trailing_ms
        stale_at = (self.active_at if only_trailing else self.progress_at) + window_ms
        return min(stale_at, self.began_at + node.longest_round_ms) + 1

    def next_check(self, node: Node, now: int) -> int:
        """When to judge again. That can be before `due`, which new activity may make earlier."""
        idle_at = self.progress_at + node.mission.limits.stale_after_ms + 1
        return min(idle_at, self.due(node)) if idle_at > now else self.due(node)


class TimeoutFinding(NamedTuple):
    """A verdict, with what `enforce` needs to tell whether it still applies."""

    attempt_number: int
    verdict: Verdict
    clocks: Clocks
    progress_at: int


def judge(node: Node, live: LivenessClocks, now: int) -> TimeoutFinding | None:
    if now < live.due(node):
        return None
    clocks = live.read(node, now)
    verdict: Verdict
    if clocks.silent_ms > clocks.stale_after_ms:
        verdict = "model" if live.awaits_model else "silence"
    elif clocks.round_ms > clocks.round_limit_ms:
        verdict = "round"
    else:
        verdict = "output"
    return TimeoutFinding(len(node.attempts), verdict, clocks, live.progress_at)


def enforce(
    node: Node,
    finding: TimeoutFinding,
    live: LivenessClocks,
    now: int,
    evidence: Evidence | None = None,
) -> list[e.Event]:
    """Take the round back, unless its claim has changed or it has made progress since."""
    if live.progress_at > finding.progress_at and finding.verdict != "round":
        return []
    return recovery.reclaim(
        node,
        finding.attempt_number,
        "stalled" if finding.verdict == "silence" else "hung",
        now,
        evidence=evidence,
        clocks=finding.clocks,
        verdict=finding.verdict,
    )
