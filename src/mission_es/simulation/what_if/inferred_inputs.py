"""Inputs that leave no event of their own, such as a crash or a jump of the clock.

A recording infers them from the log. They are never stored.
"""

from mission_es.domain import events as e
from mission_es.domain.decide import budget, recovery, work
from mission_es.domain.state import Node


class ClockStep(e.Event):
    """The time of day jumps, as when the machine wakes from sleep."""

    by_ms: int


class Crash(e.Event):
    """The engine is killed."""


class WatchdogTick(e.Event):
    """The watchdog checks a deadline, as it did at this moment of the recording."""

    mission: str
    asking: str | None
    """The node whose question it checks. None: it checks the mission's budget."""

    def decide(self, root: Node, now: int) -> list[e.Event]:
        mission = root.mission
        if self.asking is None:
            return budget.enforce(mission, now)
        is_open = self.asking in mission.asking
        return work.time_out(mission.nodes[self.asking], now) if is_open else []


class TrialOutcome(e.Event):
    """A mission's trial ends, or pauses the mission."""

    mission: str
    event: e.TrialEnded | e.Paused

    def decide(self, root: Node, now: int) -> list[e.Event]:
        if root.terminal:
            return []
        if isinstance(self.event, e.TrialEnded):
            return [self.event]
        return [] if root.mission.paused else recovery.pause_mission(root.mission, self.event)


class AdmissionDelay(e.Event):
    """The start or the end of a time in which a node could run, but was not dispatched yet.

    A real engine takes some milliseconds to get to an admission pass, and the events that arrive
    meanwhile can change which node it picks. A virtual one has to be held back for as long.
    """

    behind: bool
