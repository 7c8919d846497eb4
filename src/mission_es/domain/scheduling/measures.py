"""Correcting admission by measured CPU use, pressure and free memory.

Each correction is an event, so one is made only for a reading that has lasted.

A worker that uses more cores than it declared counts for what it uses. Heavy CPU or memory
pressure, which only Linux reports, lowers the capacity, down to a quarter.
"""

import math
from collections import deque

from mission_es.domain import events as e
from mission_es.domain.decide.new_node import MAX_WEIGHT
from mission_es.domain.state import Node
from mission_es.domain.world import EngineState

SUSTAINED_MS = 10_000
HIGH_PRESSURE = 60.0
LOW_PRESSURE = 20.0
MIN_SHARE = 0.25
MAX_CORRECTIONS = 20
"""After this many corrections of one attempt's weight, it can only rise."""


class SampleWindow:
    """The samples of one signal over the last `SUSTAINED_MS`. A missing sample empties it."""

    def __init__(self) -> None:
        self._samples: deque[tuple[int, float]] = deque(maxlen=1_000)
        self.corrections = 0

    def sustained(self, value: float | None, now: int) -> tuple[float, float] | None:
        """Add a sample, and return the window's lowest and highest value. None until it is full."""
        samples = self._samples
        if value is None:
            samples.clear()
            return None
        samples.append((now, value))
        while len(samples) > 1 and samples[1][0] <= now - SUSTAINED_MS:
            samples.popleft()
        if samples[0][0] > now - SUSTAINED_MS:
            return None
        values = [value for _, value in samples]
        return min(values), max(values)

    def corrected(self) -> None:
        self._samples.clear()
        self.corrections += 1


def correct_weight(
    node: Node, window: SampleWindow, cores: float | None, now: int
) -> list[e.Event]:
    """A worker counts for the whole cores that it keeps using, and never for less than declared."""
    attempt, span = node.live, window.sustained(cores, now)
    if attempt is None or span is None:
        return []
    least, most = (
        max(attempt.dispatch.weight, min(math.floor(used + 0.5), MAX_WEIGHT)) for used in span
    )
    if least > attempt.weight:
        weight = least
    elif most < attempt.weight and window.corrections < MAX_CORRECTIONS:
        weight = most
    else:
        return []
    window.corrected()
    return [e.Measured(node=node.id, attempt=attempt.number, weight=weight)]


def narrow(
    engine: EngineState, window: SampleWindow, pressure: float | None, now: int
) -> list[e.Event]:
    """Halve the usable capacity under sustained pressure, and restore it once that has passed."""
    span = window.sustained(pressure, now)
    if span and span[0] >= HIGH_PRESSURE and engine.share > MIN_SHARE:
        event = e.Narrowed(share=engine.share / 2, pressure=span[0])
    elif span and span[1] <= LOW_PRESSURE and engine.share < 1:
        event = e.Narrowed(share=1, pressure=span[1])
    else:
        return []
    window.corrected()
    return [event]


def memory_gate(engine: EngineState, free_memory: int | None) -> list[e.Event]:
    """Close the gate when free memory is below the floor or unknown, and open it otherwise."""
    enough = free_memory is not None and free_memory >= engine.capacity_config.memory_floor
    if enough == (engine.gate is None):
        return []
    return [(e.GateOpened if enough else e.GateClosed)(free_memory=free_memory)]
