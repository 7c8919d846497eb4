import asyncio
import json
import re
import subprocess

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from mission_es.domain import events as e
from tests.support.processes import until
from tests.support.tools import program


async def samples(server):
    families = text_string_to_metric_families((await server.operator.get("/metrics")).text)
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


async def test_the_figures_are_those_of_the_missions(server, alice):
    for command in ("echo", "echo", "fail"):
        await server.ended(await alice.start(command))
    await server.worker_token(held := await alice.start("hold", "a private title"))
    await alice.start()
    for cost in (0.5, 0.75):
        used = e.Used(node=held, attempt=1, input_tokens=int(cost * 100), cost=cost)
        server.engine.runtime.journal.record(held, [used])
    found = await samples(server)
    expected = {
        ("mission_missions_ended_total", "done"): 2,
        ("mission_missions_ended_total", "failed"): 1,
        ("mission_attempts_total", "submitted", "command"): 2,
        ("mission_attempts_total", "vanished", "command"): 1,
        ("mission_attempt_seconds_count", "command"): 3,
        ("mission_unfinished_missions",): 2,
        ("mission_workers",): 1,
        ("mission_waiting_nodes", "capacity"): 1,
        ("mission_tokens_total",): 75,
        ("mission_cost_dollars_total",): 0.75,
        ("mission_http_requests_total", "create", "201"): 5,
    }
    assert {name: found[name] for name in expected} == expected
    assert not re.search(f"{held}|alice|private", str(found))


async def test_an_import_is_not_counted_as_work(server, alice, tmp_path_factory):
    await server.ended(id := await alice.start())
    export = (await alice.get(f"/v1/missions/{id}/export")).content
    await server.restart(home=tmp_path_factory.mktemp("other"))
    journal = server.engine.runtime.journal
    journal.now = lambda now=journal.now: now() + 60_000
    assert (await server.operator.post("/v1/import", content=export)).status_code < 300
    assert (await samples(server))["mission_missions_ended_total", "done"] == 0


@pytest.mark.slow
async def test_a_real_prometheus_scrapes_it(server, alice, tmp_path):
    prometheus = await asyncio.to_thread(
        program, "prometheus", debian=["prometheus"], conda=["prometheus"]
    )
    await server.ended(await alice.start())
    job = {
        "job_name": "mission",
        "scrape_interval": "500ms",
        "authorization": {"credentials": server.owner("prometheus", "observer").token},
        "static_configs": [{"targets": [f"127.0.0.1:{server.port}"]}],
    }
    (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
    places = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    process = subprocess.Popen(
        [prometheus, *places, "--web.listen-address=127.0.0.1:0"], cwd=tmp_path
    )
    try:
        sockets = psutil.Process(process.pid).net_connections
        [port] = await until(lambda: [s.laddr.port for s in sockets() if s.status == "LISTEN"])
        query = 'mission_attempts_total{outcome="submitted"} * on() group_left up'
        client, url, found = server.caller(), f"http://127.0.0.1:{port}/api/v1/query", []
        async with asyncio.timeout(90):
            while not found:
                await asyncio.sleep(0.2)
                answer = await client.get(url, params={"query": query})
                found = answer.is_success and answer.json()["data"]["result"]
        assert [series["value"][1] for series in found] == ["1"]
    finally:
        process.kill()
        process.wait()
