import asyncio

from mission_es import Engine
from mission_es.processes import keep_awake
from tests.support.processes import alive, until


async def test_the_machine_is_held_awake_only_while_a_mission_is_under_way(tmp_path, monkeypatch):
    held, program = tmp_path / "held", tmp_path / "bin" / "systemd-inhibit"
    program.parent.mkdir()
    # As over SSH, the first way is refused.
    program.write_text(
        f'#!/bin/sh\n[ "$1" = --what=idle ] || exit 1\necho $$ >> {held}; exec /bin/cat\n'
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent))
    monkeypatch.setattr(keep_awake, "INTERVAL_S", 0.01)
    held.touch()

    def is_held():
        return any(alive(int(pid)) for pid in held.read_text().split())

    async def endless(task):
        await asyncio.Future()

    async with Engine(worker=endless) as engine:
        mission = await engine.create("Night", "Work")
        await until(is_held)
        await engine.pause(mission.id)
        await until(lambda: not is_held())
        await engine.resume(mission.id)
        await until(is_held)
    await until(lambda: not is_held())
