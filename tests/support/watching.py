"""Looking at a mission from a test."""

from pathlib import Path

from mission_es.processes import transcript
from tests.support.processes import until

LIMIT_SECONDS = 90


async def events(engine, id, type):
    return [event for event in await engine.events(id) if event["type"] == type]


async def first_event(engine, id, type):
    return (await until(lambda: events(engine, id, type), LIMIT_SECONDS))[0]


async def root(engine, id):
    return (await engine.show(id))["nodes"][0]


async def waiting(engine, id, reason):
    """Wait until the node waits for that reason, and return the details."""

    async def found():
        waiting_for = await engine.waiting_for(id)
        return waiting_for if waiting_for and waiting_for["reason"] == reason else None

    return await until(found, LIMIT_SECONDS)


async def at_rest(engine):
    """Wait until every worker has ended."""

    async def idle():
        return (await engine.load())["workers"] == 0

    await until(idle, LIMIT_SECONDS)


async def transcript_of(engine, id, attempt=1):
    started = (await events(engine, id, "started"))[attempt - 1]
    return list(transcript.read(Path(started["transcript"])))
