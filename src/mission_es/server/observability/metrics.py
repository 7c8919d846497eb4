"""Prometheus metrics. No label holds an id, a name or anything else that users write."""

import collections
from collections.abc import Iterator

from fastapi import APIRouter, FastAPI, Request, Response
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector
from starlette.types import Scope

from mission_es.domain import events as e
from mission_es.domain.durations import span
from mission_es.domain.evolve import Touched
from mission_es.domain.refusal import Refusal
from mission_es.domain.scheduling import admission
from mission_es.domain.state import Attempt, Node
from mission_es.engine.runtime import Runtime
from mission_es.server.observability import subscriptions
from mission_es.server.owner_api.dependencies import Reader

BUCKETS_S = (0.1, 1, 5, 15, 60, 300, 900, 1_800, 3_600, 14_400)

router = APIRouter(tags=["engine"])


@router.get("/metrics")
async def metrics(caller: Reader, request: Request) -> Response:
    """Prometheus metrics, for a token that sees every owner's missions."""
    if caller.owner is not None:
        raise Refusal("no-authority", "Metrics need a token that was made with --sees-all.")
    encode, media_type = choose_encoder(request.headers.get("accept", ""))
    return Response(encode(request.app.state.registry), media_type=media_type)


def install(app: FastAPI, runtime: Runtime, since: int) -> None:
    disable_created_metrics()  # type: ignore[no-untyped-call]
    registry = app.state.registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(Gauges(runtime))
    counters = Counters(registry)
    subscriptions.observe(runtime.journal, counters.on_event)
    subscriptions.endings(runtime.journal, since, counters.on_attempt_ended)
    app.state.response_observers.append(counters.on_response)
    app.include_router(router)


class Counters:
    """The counters and histograms, which start at zero with the engine."""

    def __init__(self, registry: CollectorRegistry) -> None:
        def counter(name: str, help: str, *labels: str) -> Counter:
            return Counter(f"mission_{name}", help, labels, registry=registry)

        def histogram(name: str, help: str, label: str) -> Histogram:
            return Histogram(f"mission_{name}", help, [label], buckets=BUCKETS_S, registry=registry)

        self._missions = counter("missions_ended", "Missions that ended.", "status")
        self._attempts = counter("attempts", "Attempts that ended.", "worker", "outcome")
        self._run = histogram("attempt_seconds", "How long attempts ran.", "worker")
        self._waited = histogram("queue_seconds", "How long attempts were queued.", "worker")
        self._tokens = counter("tokens", "Tokens that workers reported.")
        self._cost = counter("cost_dollars", "Cost that workers reported.")
        self._requests = counter("http_requests", "Answers of the API.", "route", "status")
        self._latency = Histogram(
            "mission_http_seconds", "Time until an answer began.", ["route"], registry=registry
        )
        self._last_usage: dict[Attempt, e.Used] = {}
        for status in ("done", "failed"):  # export zeros, or PromQL's `increase` misses the first
            self._missions.labels(status)

    def on_event(self, record: e.Record, touched: Touched) -> None:
        event = record.event
        for node in touched:
            if not node.parents and node.terminal and node.ended_version == record.version:
                self._missions.labels(node.status).inc()
            if self._last_usage and node.attempts and not node.live:
                self._last_usage.pop(node.attempts[-1], None)
        if isinstance(event, e.Used) and (attempt := touched[0].live):
            # Each report has the attempt's totals so far.
            before = self._last_usage.get(attempt) or e.Used(node=event.node, attempt=event.attempt)
            self._last_usage[attempt] = event
            self._tokens.inc(max(0, (event.tokens or 0) - (before.tokens or 0)))
            self._cost.inc(max(0, (event.cost or 0) - (before.cost or 0)))

    def on_attempt_ended(self, node: Node, attempt: Attempt) -> None:
        worker = subscriptions.worker_kind(node, attempt)
        self._attempts.labels(worker, attempt.outcome).inc()
        self._run.labels(worker).observe((span(attempt.dispatched_at, attempt.ended_at) or 0) / 1e3)
        self._waited.labels(worker).observe(sum((attempt.dispatch.waited or {}).values()) / 1e3)

    def on_response(self, scope: Scope, status: int, seconds: float) -> None:
        route = getattr(scope.get("route"), "name", "none")
        self._requests.labels(route, status).inc()
        self._latency.labels(route).observe(seconds)


class Gauges(Collector):
    """The gauges, read from the engine's state at each scrape."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def collect(self) -> Iterator[Metric]:
        world, journal = self._runtime.world, self._runtime.journal
        state, load, now = world.engine, world.load, journal.now()
        missions = [mission for mission in world.missions.values() if mission.unfinished]
        queued = self._runtime.queue.entries
        for name, help, value in (
            ("capacity_cores", "The weight that may run at once.", state.capacity),
            ("used_cores", "The weight that is running.", load.weight),
            ("workers", "Workers that are running.", load.workers),
            ("worker_slots", "Workers that may run at once.", state.capacity_config.max_concurrent),
            ("queued_nodes", "Nodes in the queue.", len(queued)),
            ("unfinished_missions", "Missions that have not ended.", len(missions)),
            ("paused_missions", "Missions that are paused.", sum(bool(m.paused) for m in missions)),
            ("troubled_missions", "Missions in trouble.", sum(m.troubled for m in missions)),
            ("open_questions", "Questions to owners.", sum(len(m.asking) for m in missions)),
            ("paused_providers", "Providers with an outage.", len(state.outages)),
            ("memory_gate_closed", "1 while memory is too short.", bool(state.gate)),
            ("store_stalled", "1 while commits fail or are slow.", journal.stalled),
        ):
            yield GaugeMetricFamily(f"mission_{name}", help, float(value))
        yield CounterMetricFamily("mission_events", "Events in the log.", journal.committed)
        waiting = GaugeMetricFamily("mission_waiting_nodes", "Why nodes wait.", labels=["reason"])
        reasons = (admission.waiting_for(world, node, now) for node in queued)
        for reason, count in collections.Counter(r["reason"] for r in reasons if r).items():
            waiting.add_metric([reason], count)
        yield waiting
