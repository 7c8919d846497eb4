import subprocess
import sys
from datetime import datetime

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from starlette.requests import Request
from starlette.responses import Response

from mission_es import Child
from mission_es.server.worker_api.server import listening


@pytest.fixture
async def collector():
    """An OTLP receiver. It keeps the spans, with their attributes as a dict."""

    async def receive_spans(scope, receive, send):
        assert scope["path"] == "/v1/traces"
        export = ExportTraceServiceRequest.FromString(await Request(scope, receive).body())
        for resource in export.resource_spans:
            for span in (span for scoped in resource.scope_spans for span in scoped.spans):
                values = {each.key: each.value.ListFields()[0][1] for each in span.attributes}
                receive_spans.spans.append((span, values))
        await Response(media_type="application/x-protobuf")(scope, receive, send)

    receive_spans.spans = []
    async with listening(receive_spans) as receive_spans.url:
        yield receive_spans


def nanoseconds(event):
    return round(datetime.fromisoformat(event["at"]).timestamp() * 1000) * 10**6


async def test_each_attempt_is_a_span_of_one_trace_across_a_restart(collector, unstarted):
    server = await unstarted.start(otlp_endpoint=collector.url)
    root = await server.owner("alice").start("hold", "the root")
    claim = server.engine.runtime.dispatcher.claim(await server.worker_token(root))
    split = await claim.decompose([Child("the child", "do it")], "it splits")
    await server.worker_token(child := split["created"][0]["id"])
    (server.directory / f"token-{child}").unlink()
    await server.restart(otlp_endpoint=collector.url)
    await server.worker_token(child)
    await server.engine.pause(root)
    log = await server.engine.events(root)
    await server.stop()

    (first, values), *later = collector.spans
    assert [
        (each["mission.node.id"], each["mission.attempt.number"], each["mission.attempt.outcome"])
        for _, each in collector.spans
    ] == [(root, 1, "decomposed"), (child, 1, "restart"), (child, 2, "paused")]
    assert (values["mission.owner"], values["mission.node.title"]) == ("alice", "the root")
    assert not first.parent_span_id
    assert {(s.trace_id, s.parent_span_id) for s, _ in later} == {(first.trace_id, first.span_id)}
    starts = [nanoseconds(event) for event in log if event["type"] == "dispatched"]
    ends = [nanoseconds(event) for event in log if event["type"] in ("decomposed", "reclaimed")]
    assert [span.start_time_unix_nano for span, _ in collector.spans] == starts
    assert [span.end_time_unix_nano for span, _ in collector.spans] == ends


async def test_a_failed_attempt_is_an_error_without_the_workers_output(collector, unstarted):
    server = await unstarted.start(otlp_endpoint=collector.url)
    await server.ended(await server.owner("alice").start("fail"))
    await server.stop()
    [(span, _)] = collector.spans
    assert (span.status.code, span.status.message) == (span.status.STATUS_CODE_ERROR, "vanished")
    assert "broken" not in str(span)


def test_the_background_engine_loads_nothing_that_it_may_not_need():
    script = "import sys, mission_es.server.service; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    heavy = {
        "prometheus_client",
        "opentelemetry.sdk",
        "mcp",
        "mission_es.server.owner_api.openapi",
    }
    assert not heavy.intersection(loaded)
