"""Workers' calls over HTTP. A client in a process of its own speaks for 64 claims at once.

A process holds 64 claims' tokens and makes 100 calls for each, on 64 kept connections. Every note
is a new one, and is committed before it is answered.
"""

import asyncio
import json
import re
import time
from urllib.parse import urlsplit

from benchmarks import trees
from benchmarks.harness import Figure, apart, awaited, check
from benchmarks.installation import installed
from mission_es import Worker

AT_ONCE = 64


class Holder(Worker):
    """Keeps its claim, and hands on what a worker's process would find in its environment."""

    def __init__(self):
        self.environments = asyncio.Queue()

    async def run(self, claim):
        given = await claim.environment()
        claim.started()
        self.environments.put_nowait([given[f"MISSION_{n}"] for n in ("URL", "TOKEN", "NODE")])
        await asyncio.Future()


async def speak(url, token, node, request, calls):
    """On bare streams, since a whole HTTP client costs more than the server does."""
    address, times = urlsplit(url), []
    reader, writer = await asyncio.open_connection(address.hostname, address.port)
    head = f"{request} HTTP/1.1\r\nHost: {address.netloc}\r\nAuthorization: Bearer {token}\r\n"
    noting = request.startswith("POST")
    for number in range(calls):
        body = json.dumps({"analysis": f"Finding {number}."}) if noting else ""
        began = time.perf_counter()
        writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        headers = await reader.readuntil(b"\r\n\r\n")
        answer = await reader.readexactly(int(re.search(rb"content-length: (\d+)", headers)[1]))
        times.append(time.perf_counter() - began)
        check(headers.split()[1], b"200")
        if not noting:
            check(json.loads(answer)["id"], node)
    writer.close()
    return times


async def crowd(claims, request, calls):
    seconds, each = await awaited(asyncio.gather(*(speak(*c, request, calls) for c in claims)))
    times = sorted(one for own in each for one in own)
    detail = f"99% within {1000 * times[len(times) * 99 // 100]:.0f} ms"
    return Figure(f"`{request}`", len(times) / seconds, "calls/s", ("≥", 1_000), detail)


async def serve(mission, calls):
    holder = Holder()
    async with mission.engine(worker=holder, **trees.ROOMY) as engine:
        for number in range(AT_ONCE):
            await engine.create(f"Caller {number}", "Call the engine.")
        claims = [await holder.environments.get() for _ in range(AT_ONCE)]
        figures = [
            await asyncio.to_thread(apart, crowd, claims, request, calls)
            for request in ("GET /v1/task", "POST /v1/task/note")
        ]
        for *_, node in claims:
            check(sum(event["type"] == "noted" for event in await engine.events(node)), calls)
    return figures


def measure(bench):
    with bench.database() as url, installed(url) as mission:
        yield from apart(serve, mission, bench.size(100, 5))
