"""OpenTelemetry traces: one for each mission, with a span for each attempt.

Times and ids come from the log, so a trace stays whole across restarts of the engine.
Spans have titles, outcomes, waits and cost, but never a prompt or a result.
"""

from functools import partial
from hashlib import sha256
from importlib.metadata import version

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import IdGenerator

from mission_es.domain import events as e
from mission_es.domain.state import Attempt, Node
from mission_es.domain.status import is_failure
from mission_es.domain.text import one_line
from mission_es.engine.journal import Journal
from mission_es.server.observability import subscriptions

EXPORT_LIMIT_S = 3
MAX_UNSENT = 16_384


class _PresetIds(IdGenerator):
    """Returns the ids that were last assigned to it, so that they can be derived from the log."""

    trace_id = span_id = 0

    def generate_trace_id(self) -> int:
        return self.trace_id

    def generate_span_id(self) -> int:
        return self.span_id


class Traces:
    def __init__(self, endpoint: str) -> None:
        url = endpoint.rstrip("/").removesuffix("/v1/traces") + "/v1/traces"
        own = {"service.name": "mission-es", "service.version": version("mission-es")}
        self._ids, self._store = _PresetIds(), ""
        self._provider = TracerProvider(
            resource=Resource.create(own).merge(OTELResourceDetector().detect()),
            id_generator=self._ids,
            shutdown_on_exit=False,
        )
        exporter = OTLPSpanExporter(url, timeout=EXPORT_LIMIT_S)
        self._provider.add_span_processor(BatchSpanProcessor(exporter, MAX_UNSENT))
        self._tracer = self._provider.get_tracer("mission_es")

    def follow(self, journal: Journal, since: int) -> None:
        self._store = journal.world.engine.store or ""
        subscriptions.endings(
            journal, since, lambda *ended: journal.after_commit(partial(self._send, *ended))
        )

    def close(self) -> None:
        self._provider.shutdown()

    def _send(self, node: Node, attempt: Attempt) -> None:
        self._ids.trace_id = self._id(16, node.mission.id)
        self._ids.span_id = self._id(8, node.id, attempt.number)
        context = Context()
        if cause := _parent_attempt(node, attempt):
            sampled = trace.TraceFlags(trace.TraceFlags.SAMPLED)
            parent = trace.SpanContext(self._ids.trace_id, self._id(8, *cause), False, sampled)
            context = trace.set_span_in_context(trace.NonRecordingSpan(parent), context)
        span = self._tracer.start_span(
            f"attempt {subscriptions.worker_kind(node, attempt)}",
            context,
            attributes=_attributes(node, attempt),
            start_time=attempt.dispatched_at * 10**6,
        )
        if is_failure(attempt.outcome):
            span.set_status(trace.StatusCode.ERROR, attempt.outcome)
        span.end(max(attempt.dispatched_at, attempt.ended_at or 0) * 10**6)

    def _id(self, size: int, *parts: object) -> int:
        return int.from_bytes(sha256(repr((self._store, *parts)).encode()).digest()[:size])


def _parent_attempt(node: Node, attempt: Attempt) -> tuple[str, int] | None:
    """The node id and number of the attempt whose span is this attempt's parent.

    That is the attempt that created the node. The root's later attempts hang below its first.
    """
    for parent in node.parents[:1]:
        for each in parent.attempts:
            children = each.ending.children if isinstance(each.ending, e.Decomposed) else ()
            if any(getattr(child, "id", None) == node.id for child in children):
                return parent.id, each.number
    return (node.id, 1) if attempt.number > 1 else None


def _attributes(node: Node, attempt: Attempt) -> dict[str, str | float]:
    usage, waited = attempt.usage, attempt.dispatch.waited or {}
    attributes = {
        "mission.id": node.mission.id,
        "mission.owner": node.mission.owner,
        "mission.node.id": node.id,
        "mission.node.title": one_line(node.title, 200),
        "mission.node.depth": node.depth,
        "mission.attempt.number": attempt.number,
        "mission.attempt.outcome": attempt.outcome,
        "mission.attempt.weight": attempt.weight,
        "mission.attempt.cost": usage and usage.cost,
        "gen_ai.request.model": node.worker.model,
        "gen_ai.usage.input_tokens": usage and usage.input_tokens,
        "gen_ai.usage.output_tokens": usage and usage.output_tokens,
        **{f"mission.attempt.waited_ms.{reason}": ms for reason, ms in waited.items()},
    }
    return {
        name: value for name, value in attributes.items() if isinstance(value, str | int | float)
    }
