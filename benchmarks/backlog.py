"""The evening's and the morning's commands, at a usual size and at ten times that."""

import asyncio
import tempfile
from pathlib import Path

from benchmarks.harness import Figure, apart, awaited, check
from mission_es import Engine
from tests.workspace.repository import Repository


async def seconds(scale):
    """A plan of 20 items, a batch of 5 and a repository of 1,000 files, each times `scale`."""
    with tempfile.TemporaryDirectory() as directory:
        repo, took = Repository(Path(directory, "project")), {}
        repo.write({f"src/{n % 50}/{n}.txt": f"{n}\n" for n in range(1_000 * scale)})
        repo.git("add", ".")
        repo.commit({"README": "A project.\n"})
        options = {"command": 'touch "$MISSION_NODE"; echo ok', "directory": repo.path}

        def plan(items):
            return "".join(f"- [ ] Item {n}\n" for n in range(items * scale))

        async with Engine(home=Path(directory, "home"), memory_floor=0, max_nodes=500) as engine:

            async def timed(name, call):
                took[name], answer = await awaited(call)
                return answer

            waiting = engine.create("Plan", "Plan", plan=plan(20), approve_plan=True, **options)
            id = (await timed("run --plan", waiting)).id
            await timed("configure", engine.configure(id, check="true"))
            await timed("approve", engine.approve(id))
            await engine.cancel(id)

            options["directory"] = (small := Repository(Path(directory, "small"))).path
            small.commit({"README": "A project.\n"})
            first = await timed(
                "run --each", engine.create("x", "x", plan=plan(5), each=True, **options)
            )
            batch = (await engine.show(first.id))["batch"]
            await asyncio.gather(*map(engine.wait, batch))
            small.git("merge", "--quiet", "--no-edit", *(f"mission/{id}" for id in batch))
            check({each["kept"] for each in await timed("clean", engine.clean(*batch))}, {None})

            options |= {"directory": repo.path, "in_place": False, "check": "true"}
            await (earlier := await engine.create("Work", "Work", **options)).wait()
            later = await timed("run --from", engine.create("More", "More", start_from=earlier.id))
            await later.wait()
            repo.commit({"moved": ""})
            check((await timed("land", engine.land(later.id)))["checked"], True)
    return took


def measure(bench):
    for scale in (1, bench.size(10, 2)):
        for name, took in apart(seconds, scale).items():
            yield Figure(f"{name} at {scale} times the usual size", took, "s", ("<", 2 * scale))
