"""Statistics over a period: the one shape for `mission stats` and for charts."""

from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import accumulate
from math import ceil

from mission_es.domain.quantities import instant
from mission_es.domain.views import View
from mission_es.projections.tallies import HOUR_MS, Cell, Tallies

HOURLY_UP_TO_HOURS = 72
NO_FAILURES = {"submitted", "decomposed", "asked", "paused"}
_ENDINGS = ("missions_done", "missions_failed", "nodes_done", "nodes_failed")


def stats(tallies: Tallies, owner: str | None, since: int | None, until: int, now: int) -> View:
    """The period is widened to whole hours. Days are UTC's, as in the SQL views."""
    first, last = (since or 0) // HOUR_MS, (until - 1) // HOUR_MS
    parts, offered = tallies.read(first * HOUR_MS, now)
    chosen = [
        (hour, worker, cell)
        for cells in parts
        for (hour, whose, worker), cell in cells.items()
        if first <= hour <= last and owner in (None, whose)
    ]
    if since is None:
        first = min((hour for hour, _, _ in chosen), default=last)
    step = 1 if last - first <= HOURLY_UP_TO_HOURS else 24
    workers: defaultdict[str, Cell] = defaultdict(Cell)
    days: defaultdict[tuple[int, str], Counter[str]] = defaultdict(Counter)
    series: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for hour, worker, cell in chosen:
        workers[worker].add(cell)
        days[hour // 24, worker].update(cell.sums)
        series[hour // step].update(cell.sums)
    whole = Cell()
    for cell in workers.values():
        whole.add(cell)
    for hour, core_ms in offered.items():
        if first <= hour <= last:
            series[hour // step]["offered_ms"] += core_ms
            whole.sums["offered_ms"] += core_ms
    return {
        "since": instant(first * HOUR_MS),
        "until": instant((last + 1) * HOUR_MS),
        "totals": _figures(whole) | {"utilisation": _utilisation(whole.sums)},
        "step": "hour" if step == 1 else "day",
        "throughput": [
            {"start": instant(index * step * HOUR_MS)}
            | {name: sums[name] for name in _ENDINGS}
            | {"utilisation": _utilisation(sums)}
            for index, sums in sorted(series.items())
        ],
        "failure_causes": [
            {"cause": cause, "attempts": count}
            for cause, count in _ranked(whole.outcomes)
            if cause not in NO_FAILURES
        ],
        "waits": [{"reason": reason, "wait_ms": ms} for reason, ms in _ranked(whole.waits)],
        "workers": [{"worker": name} | _figures(workers[name]) for name in sorted(workers)],
        "usage": [
            {"day": instant(day * 24 * HOUR_MS)[:10], "worker": worker} | _counts(sums)
            for (day, worker), sums in sorted(days.items())
        ],
    }


def _ranked(counts: Counter[str]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))


def _counts(sums: Counter[str]) -> View:
    """What no worker reported is unknown, not zero."""
    return {name: sums[name] for name in (*_ENDINGS, "attempts")} | {
        "input_tokens": sums.get("input_tokens"),
        "output_tokens": sums.get("output_tokens"),
        "cost": round(sums["cost"], 6) if "cost" in sums else None,
        "attempts_without_cost": sums["attempts_without_cost"],
    }


def _figures(cell: Cell) -> View:
    sums = cell.sums
    return _counts(sums) | {
        "success_rate": _share(
            sums["missions_done"], sums["missions_done"] + sums["missions_failed"]
        ),
        "node_success_rate": _share(sums["nodes_done"], sums["nodes_done"] + sums["nodes_failed"]),
        "queue_ms": _percentiles(cell.queue_ms),
        "run_ms": _percentiles(cell.run_ms),
    }


def _utilisation(sums: Counter[str]) -> float | None:
    return _share(sums["busy_ms"], sums["offered_ms"])


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None


def _percentiles(counts: Counter[int]) -> View:
    """By nearest rank."""
    times = sorted(counts)
    ranks = list(accumulate(counts[time] for time in times))
    return {
        name: times[bisect_left(ranks, ceil(ranks[-1] * percent / 100))] if times else None
        for name, percent in {"p50": 50, "p90": 90, "p99": 99, "max": 100}.items()
    }
