"""The workers' HTTP endpoints, called as a command would call them."""

import asyncio
from urllib.parse import urlsplit

import httpx2
import pytest

from mission_es import Engine
from mission_es.engine.worker import Worker
from mission_es.server.worker_api import problems

CHILD = {"title": "a", "description": "Do a."}


class RemoteWorker(Worker):
    """Hands each round to the test, as an HTTP client with the claim's token."""

    def __init__(self):
        self.clients = asyncio.Queue()

    async def run(self, claim):
        environment = await claim.environment()
        self.clients.put_nowait((environment["MISSION_URL"], environment["MISSION_TOKEN"]))
        await asyncio.Future()

    async def next(self):
        url, token = await self.clients.get()
        self.http.base_url = f"{url}/v1"
        self.http.headers["Authorization"] = f"Bearer {token}"
        return token


@pytest.fixture
async def worker():
    worker = RemoteWorker()
    worker.linger_s = 0.5
    async with (
        Engine(worker=worker, capacity=8, memory_floor=0) as worker.engine,
        httpx2.AsyncClient(trust_env=False, verify=False, timeout=30) as worker.http,
    ):
        environment = {"API_KEY": "a-long-secret-value"}
        worker.mission = await worker.engine.create("root", "Do it.", environment=environment)
        worker.token = await worker.next()
        yield worker


def problem(response):
    document = response.json()
    assert response.headers["content-type"] == "application/problem+json"
    assert document["status"] == response.status_code and document["title"] and document["detail"]
    return response.status_code, document["code"]


async def test_a_worker_notes_splits_reads_and_submits(worker):
    http = worker.http
    assert urlsplit(str(http.base_url)).hostname == "127.0.0.1"
    task = (await http.get("task")).json()
    assert (task["title"], task["depth"], task["attempt"], task["children"]) == ("root", 1, 1, [])
    split = {"children": [CHILD]}
    assert problem(await http.post("task/decompose", json=split)) == (409, "analysis-missing")
    await http.post("task/note", json={"analysis": "One part."})
    [child] = (await http.post("task/decompose", json=split)).json()["created"]
    await worker.next()
    await http.post("task/submit", json={"result": "x" * 5_000})
    await worker.next()
    task = (await http.get("task")).json()
    assert task["children"] == [child | {"status": "done", "result": "x" * 5_000}]
    assert (await http.get(f"task/nodes/{child['id']}")).json()["result"] == "x" * 5_000
    assert "One part." in task["prompt"]
    await http.post("task/submit", json={"result": "All done."})
    assert (await worker.mission.wait()).result == "All done."


async def test_a_worker_asks_and_gives_up(worker):
    await worker.http.post("task/ask", json={"question": "Tabs?", "assumption": "No."})
    await worker.engine.answer(worker.mission.id, "Yes.")
    await worker.next()
    task = (await worker.http.get("task")).json()
    assert task["answers"] == [{"question": "Tabs?", "answer": "Yes."}]
    await worker.http.post("task/give-up", json={"reason": "I can't."})
    assert (await worker.mission.wait()).status == "failed"


async def test_a_call_needs_the_very_token_of_its_claim(worker):
    other = await worker.engine.create("other", "Do it.")
    node, _, signature = worker.token.split(".")
    for header, answer in [
        ("", (401, "unauthenticated")),
        (f"Basic {worker.token}", (401, "unauthenticated")),
        ("Bearer nonsense", (403, "not-owner")),
        (f"Bearer {worker.token[:-1]}", (403, "not-owner")),
        (f"Bearer {node}.2.{signature}", (403, "not-owner")),
        (f"Bearer {other.id}.1.{signature}", (403, "not-owner")),
        (f"Bearer {node}.².é".encode(), (403, "not-owner")),
    ]:
        headers = {"Authorization": header}
        assert problem(await worker.http.get("task", headers=headers)) == answer
        submitted = await worker.http.post("task/submit", json={"result": "x"}, headers=headers)
        assert problem(submitted) == answer
    assert problem(await worker.http.get(f"task/nodes/{other.id}")) == (404, "not-found")


async def test_a_stale_claim_is_refused_and_changes_nothing(worker):
    engine, id = worker.engine, worker.mission.id
    await engine.pause(id)
    await engine.resume(id)
    await worker.next()
    before, stale = await engine.events(id), {"Authorization": f"Bearer {worker.token}"}
    body = {"result": "x", "analysis": "x", "reason": "x", "children": [CHILD]}
    for call in ("note", "submit", "decompose", "give-up", "progress"):
        response = await worker.http.post(f"task/{call}", json=body, headers=stale)
        assert problem(response) == (403, "not-owner")
    assert await engine.events(id) == before


async def test_of_two_endings_at_once_exactly_one_counts(worker):
    calls = (worker.http.post("task/submit", json={"result": word}) for word in ("one", "two"))
    answers = dict(zip(("one", "two"), await asyncio.gather(*calls), strict=True))
    accepted = [word for word, answer in answers.items() if answer.is_success]
    assert accepted == [(await worker.mission.wait()).result]


async def test_a_bad_request_gets_a_problem_document_and_the_round_goes_on(worker):
    for call, body, answer in [
        ("submit", b"", (422, "bad-input")),
        ("submit", b"result=x", (422, "bad-input")),
        ("submit", b'["x"]', (422, "bad-input")),
        ("submit", b'{"result": "\xff"}', (422, "bad-input")),
        ("submit", b"[" * 100_000, (413, "too-large")),
        ("submit", b'{"result": 7}', (422, "bad-input")),
        ("submit", b'{"reslt": "x"}', (422, "blank-text")),
        ("note", b'{"analysis": "%b"}' % (b"x" * 1_000_001), (413, "too-large")),
        ("decompose", b"{}", (422, "no-children")),
        ("decompose", b'{"children": [{"\\ud800": 1}]}', (422, "bad-input")),
        ("decompose", b'{"children": [{"title": "a"}], "analysis": "x"}', (422, "blank-text")),
        ("decompose", b'{"children": [{"title": 1}], "analysis": "x"}', (422, "bad-input")),
        ("finish", b"{}", (404, "not-found")),
    ]:
        assert problem(await worker.http.post(f"task/{call}", content=body)) == answer
    assert problem(await worker.http.get("task/submit"))[0] == 405
    assert problem(await worker.http.get("missions")) == (404, "not-found")
    await worker.http.post("task/submit", content=b'{"result": "a\\u0000\\ud800"}')
    assert (await worker.mission.wait()).result == "a\ufffd\ufffd"


async def test_a_body_past_the_limit_is_refused_before_it_is_sent(worker):
    url = worker.http.base_url
    reader, writer = await asyncio.open_connection(url.host, url.port)
    writer.write(
        f"POST /v1/task/submit HTTP/1.1\r\nHost: {url.host}\r\n"
        f"Authorization: Bearer {worker.token}\r\n"
        f"Content-Length: {problems.MAX_BODY + 1}\r\n\r\n".encode()
    )
    assert b" 413 " in await reader.readline()
    writer.close()


async def test_secrets_that_a_worker_sends_never_reach_the_log(worker):
    words = f"Used a-long-secret-value and {worker.token}."
    await worker.http.post("task/note", json={"analysis": words})
    await worker.http.post("task/decompose", json={"children": [CHILD | {"context": words}]})
    log = str(await worker.engine.events(worker.mission.id))
    assert log.count("Used ") == 2 and "secret-value" not in log and worker.token not in log
