"""Runs the engine for one random mission, and pauses it or dies when a worker asks for that."""

import asyncio
import json
import os
import shlex
import signal
import sys
from contextlib import suppress
from pathlib import Path

from mission_es import Engine, Refusal
from mission_es.queries import changes

POLL_S = 0.02


async def run(place, may_die=False):
    """Carry on until the mission has ended. Returns its tree, and the report's data."""
    worker = Path(__file__).with_name("worker.py")
    command = shlex.join([sys.executable, "-IS", str(worker), str(place)])
    settings = {"in_place": False, "cooldown": 0, "answer_within": 0.05, "max_uncharged_rounds": 99}
    async with Engine(home=place / "home", capacity=4, memory_floor=0, **settings) as engine:
        if not (missions := await engine.missions()):
            await engine.create("r", "Do it", command=command, directory=place / "project")
            missions = await engine.missions()
        id = missions[0]["id"]
        while (tree := await engine.show(id))["status"] not in ("done", "failed"):
            if may_die and (place / "kill").exists():
                (place / "kill").unlink()
                os.kill(os.getpid(), signal.SIGKILL)
            with suppress(Refusal):  # it has ended meanwhile
                for request in (place / "pause", place / "kill"):
                    if request.exists():
                        request.unlink()
                        await engine.pause(id)
                if tree["paused"]:
                    await engine.resume(id)
            await asyncio.sleep(POLL_S)
        while (report := await engine.query(lambda q: changes.summary(q, None, id)))["saving"]:
            await asyncio.sleep(POLL_S)
        return tree, report


async def main(place, lifetime_s):
    if lifetime_s:  # so that it also dies in the middle of its own work
        loop = asyncio.get_running_loop()
        loop.call_later(lifetime_s, os.kill, os.getpid(), signal.SIGKILL)
    print(json.dumps(await run(place, may_die=True)))


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), float(sys.argv[2])))
