"""Statistics over a period: the one shape for `mission stats` and for charts."""

import time
from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import accumulate
from math import ceil
from typing import Annotated, Literal

from pydantic import Field
from typing_extensions import TypedDict

from mission_es.audit.explain import moments
from mission_es.domain.quantities import instant
from mission_es.domain.state import REVIEW
from mission_es.domain.status import is_failure
from mission_es.projections.queries import Queries
from mission_es.projections.tallies import HOUR_MS, REPORTED
from mission_es.queries import periods

HOURLY_UP_TO_HOURS = 72

Kinds = defaultdict[str, Counter[str]]
"""Tallies by kind and name."""


When = Annotated[str | None, Field(description="An ISO time, or a duration back from now.")]


class Endings(TypedDict):
    """What was cancelled does not count as failed."""

    missions_done: int
    missions_failed: int
    missions_cancelled: int
    nodes_done: int
    nodes_failed: int
    nodes_cancelled: int


class Counts(Endings):
    """Tokens and cost are null if no worker reported any."""

    attempts: int
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    attempts_without_cost: int


class Percentiles(TypedDict):
    p50: int | None
    p90: int | None
    p99: int | None
    max: int | None


class Figures(Counts):
    success_rate: float | None
    """The share of the ended missions that are done, leaving out the cancelled."""
    node_success_rate: float | None
    queue_ms: Percentiles
    run_ms: Percentiles


class Totals(Figures):
    utilisation: float | None


class WorkerFigures(Figures):
    worker: str


class Throughput(Endings):
    start: str
    utilisation: float | None


class FailureCause(TypedDict):
    cause: str
    attempts: int


class WaitTotal(TypedDict):
    reason: str
    wait_ms: int


class DailyUsage(Counts):
    day: str
    worker: str


class StatsView(TypedDict):
    since: str
    until: str
    totals: Totals
    step: Literal["hour", "day"]
    """The length of each entry of `throughput`."""
    throughput: list[Throughput]
    failure_causes: list[FailureCause]
    waits: list[WaitTotal]
    workers: list[WorkerFigures]
    usage: list[DailyUsage]


def stats(queries: Queries, owner: str | None, since: When = None, until: When = None) -> StatsView:
    """Throughput, success, failure causes, waits, percentiles, utilisation, tokens and cost."""
    now = round(time.time() * 1000)
    start, end = moments.period(since, until, now)
    return stats_between(queries, owner, start, now + 1 if end is None else end, now)


def stats_between(
    queries: Queries, owner: str | None, since: int | None, until: int, now: int
) -> StatsView:
    """The period is widened to whole hours. Days are UTC's, as in the SQL views.

    Percentiles have two significant digits.
    """
    first, last = (since or 0) // HOUR_MS, (until - 1) // HOUR_MS
    offered, now = queries.capacity.offered(now)
    with queries.read_models.snapshot() as (connection, _):
        if since is None:
            first = min(periods.first_hour(connection, owner) or last, last)
        step = 1 if last - first <= HOURLY_UP_TO_HOURS else 24
        period = range(first, last + 1)
        found = periods.tallied(connection, owner, period, step).all()
        busy = periods.busy(connection, owner, period, now)
    whole: Kinds = defaultdict(Counter)
    workers: defaultdict[str, Kinds] = defaultdict(lambda: defaultdict(Counter))
    days: defaultdict[tuple[int, str], Counter[str]] = defaultdict(Counter)
    series: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for index, worker, kind, name, amount in found:
        counters = [whole[kind], workers[worker][kind]]
        if kind == "sums":
            counters += days[index * step // 24, worker], series[index]
        for counter in counters:
            counter[name] += round(amount)
            if worker == REVIEW and name == "attempts":  # they call no model
                counter["reviews"] += round(amount)
    for name, by_hour in (("busy_ms", busy), ("offered_ms", offered)):
        for hour, core_ms in by_hour.items():
            if hour in period:
                series[hour // step][name] += core_ms
                whole["sums"][name] += core_ms
    return {
        "since": instant(first * HOUR_MS),
        "until": instant((last + 1) * HOUR_MS),
        "totals": {**_figures(whole), "utilisation": _utilisation(whole["sums"])},
        "step": "hour" if step == 1 else "day",
        "throughput": [
            {
                "start": instant(index * step * HOUR_MS),
                **_endings(sums),
                "utilisation": _utilisation(sums),
            }
            for index, sums in sorted(series.items())
        ],
        "failure_causes": [
            {"cause": cause, "attempts": count}
            for cause, count in _ranked(whole["outcomes"])
            if is_failure(cause)
        ],
        "waits": [{"reason": reason, "wait_ms": ms} for reason, ms in _ranked(whole["waits"])],
        "workers": [{"worker": name, **_figures(workers[name])} for name in sorted(workers)],
        "usage": [
            {"day": instant(day * 24 * HOUR_MS)[:10], "worker": worker, **_counts(sums)}
            for (day, worker), sums in sorted(days.items())
        ],
    }


def _ranked(counts: Counter[str]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))


def _endings(sums: Counter[str]) -> Endings:
    return {
        "missions_done": sums["missions_done"],
        "missions_failed": sums["missions_failed"] - sums["missions_cancelled"],
        "missions_cancelled": sums["missions_cancelled"],
        "nodes_done": sums["nodes_done"],
        "nodes_failed": sums["nodes_failed"] - sums["nodes_cancelled"],
        "nodes_cancelled": sums["nodes_cancelled"],
    }


def _counts(sums: Counter[str]) -> Counts:
    """What no worker reported is unknown, not zero."""
    reported = {name: sums[name] if sums[f"with_{name}"] else None for name in REPORTED}
    cost = reported["cost"]
    return {
        **_endings(sums),
        "attempts": sums["attempts"],
        "input_tokens": reported["input_tokens"],
        "output_tokens": reported["output_tokens"],
        "cost": None if cost is None else round(cost / REPORTED["cost"], 6),
        "attempts_without_cost": sums["attempts"] - sums["reviews"] - sums["with_cost"],
    }


def _figures(kinds: Kinds) -> Figures:
    counts = _counts(kinds["sums"])
    missions, nodes = counts["missions_done"], counts["nodes_done"]
    return {
        **counts,
        "success_rate": _share(missions, missions + counts["missions_failed"]),
        "node_success_rate": _share(nodes, nodes + counts["nodes_failed"]),
        "queue_ms": _percentiles(kinds["queue_ms"]),
        "run_ms": _percentiles(kinds["run_ms"]),
    }


def _utilisation(sums: Counter[str]) -> float | None:
    return _share(sums["busy_ms"], sums["offered_ms"])


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None


def _percentiles(counts: Counter[str]) -> Percentiles:
    """Percentiles by nearest rank, from how often each duration occurred."""
    times = sorted(map(int, counts))
    ranks = list(accumulate(counts[str(duration)] for duration in times))

    def at(percent: int) -> int | None:
        return times[bisect_left(ranks, ceil(ranks[-1] * percent / 100))] if times else None

    return {"p50": at(50), "p90": at(90), "p99": at(99), "max": at(100)}
