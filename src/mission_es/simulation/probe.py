"""A `Probe` whose readings a test sets."""

from dataclasses import dataclass

Reading = float | Exception | None


@dataclass(slots=True)
class SettableProbe:
    """None reads as unknown, and an exception is raised by the reading."""

    usable_cores: Reading = 8
    free_bytes: Reading = 64 * 1024**3
    stalled_percent: Reading = 0
    has_memory_signal: bool = True

    def cores(self) -> float | None:
        return _read(self.usable_cores)

    def free_memory(self) -> int | None:
        free = _read(self.free_bytes)
        return None if free is None else round(free)

    def pressure(self) -> float | None:
        return _read(self.stalled_percent)


def _read(reading: Reading) -> float | None:
    if isinstance(reading, Exception):
        raise reading.with_traceback(None)
    return reading
