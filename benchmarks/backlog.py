"""The evening's, the night's and the morning's commands, at a usual size and at ten times that."""

import asyncio
import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness import Figure, apart, awaited, check
from mission_es import Engine
from tests.support.agents import FakeAgent, submit
from tests.support.github import github
from tests.workspace.repository import Repository

WORK = 'touch "$MISSION_NODE"; echo ok'
EDITS = "for file in $(git ls-files src | head -n {files}); do echo more >> $file; done; echo ok"
WHOLE_MISSION = ("run --pr", "run --reviewer", "attach")
"""These include a mission's private copies and rounds, and so have twice the time."""


class Timer:
    """A plan of 20 items, a batch of 5, and 10 of 1,000 files changed, each times `scale`."""

    def __init__(self, engine, scale):
        self.engine, self.scale, self.took = engine, scale, {}

    async def timed(self, name, call):
        self.took[name], answer = await awaited(call)
        return answer

    async def until(self, condition):
        while not (value := await condition()):
            await asyncio.sleep(0.01)
        return value

    def plan(self, items):
        return "".join(f"- [ ] Item {n}\n" for n in range(items * self.scale))

    async def evening(self, repo):
        engine, options = self.engine, {"command": WORK, "directory": repo.path}
        waiting = engine.create("Plan", "Plan", plan=self.plan(20), approve_plan=True, **options)
        id = (await self.timed("run --plan", waiting)).id
        await self.timed("configure", engine.configure(id, check="true"))
        await self.timed("approve", engine.approve(id))
        await engine.cancel(id)

        each = engine.create("x", "x", plan=self.plan(5), each=True, **options)
        batch = (await engine.show((await self.timed("run --each", each)).id))["batch"]
        await asyncio.gather(*map(engine.wait, batch))
        repo.git("merge", "--quiet", "--no-edit", *(f"mission/{id}" for id in batch))
        check({each["kept"] for each in await self.timed("clean", engine.clean(*batch))}, {None})

    async def night(self, repo):
        engine, options = self.engine, {"directory": repo.path, "in_place": False}

        async def reviewed():
            command = EDITS.format(files=10 * self.scale)
            mission = await engine.create("x", "x", command=command, reviewer="fake", **options)
            await mission.wait()
            return await engine.show(mission.id)

        done = await self.timed("run --reviewer", reviewed())
        check((done["status"], done["node_count"], done["caveats"]), ("done", 2, []))

        mission = await engine.create("x", "x", command="cat mine || sleep 600", **options)

        async def started():
            return any(event["type"] == "started" for event in await engine.events(mission.id))

        await self.until(started)
        with typed("echo ok > mine; exit\n") as terminal:
            await self.timed("attach", engine.attach(mission.id, terminal, shell="/bin/sh"))
        check((await mission.wait()).result, "ok")

    async def morning(self, repo, hub):
        engine, command = self.engine, EDITS.format(files=10 * self.scale)
        options = {"command": command, "directory": repo.path, "in_place": False, "check": "true"}

        async def pushed():
            mission = await engine.create("Work", "Work", pull_request=True, **options)
            await mission.wait()

            async def pull_request():
                return (await engine.show(mission.id))["pull_request"]

            check((await self.until(pull_request))["error"], None)
            return mission.id

        earlier = await self.timed("run --pr", pushed())
        later = await self.timed("run --from", engine.create("More", "More", start_from=earlier))
        await later.wait()
        await self.timed("land --pr", engine.land(later.id, pull_request=True))
        check(len(hub.pulls), 1)
        repo.commit({"moved": ""})
        check((await self.timed("land", engine.land(later.id)))["checked"], True)


@contextmanager
def typed(keys):
    """The path of a pseudo-terminal on which these keys wait."""
    primary, secondary = os.openpty()
    try:
        os.write(primary, keys.encode())
        yield os.ttyname(secondary)
    finally:
        os.close(primary)
        os.close(secondary)


async def seconds(scale):
    with tempfile.TemporaryDirectory() as directory:
        small, large = Repository(Path(directory, "small")), Repository(Path(directory, "large"))
        large.write({f"src/{n % 50}/{n}.txt": f"{n}\n" for n in range(1_000 * scale)})
        large.git("config", "gc.auto", "0")  # or it would run beside what is timed
        large.git("add", ".")
        for repo in (small, large):
            repo.commit({"README": "A project.\n"})
        large.git("gc", "--quiet")  # as a clone is
        reviewer = FakeAgent(Path(directory, "reviewer"))
        reviewer.on("The diff", submit("ACCEPT"))
        settings = {"home": Path(directory, "home"), "agents": {"fake": reviewer.profile()}}
        with github(large) as hub:
            os.environ.update(hub.environment)
            async with Engine(memory_floor=0, **settings) as engine:
                timer = Timer(engine, scale)
                await timer.evening(small)
                await timer.night(large)
                await timer.morning(large, hub)
    return timer.took


def measure(bench):
    for scale in (1, bench.size(10, 2)):
        for name, took in apart(seconds, scale).items():
            limit_s = (4 if name in WHOLE_MISSION else 2) * scale
            yield Figure(f"{name} at {scale} times the usual size", took, "s", ("<", limit_s))
