"""The log alone is enough: without transcripts, and in another store."""

import io

from mission_es import Engine
from mission_es.audit.export import incident, replay
from mission_es.processes import transcript


async def exported(engine, id):
    return incident.read(io.BytesIO(await engine.export(id)))


async def test_pruning_transcripts_leaves_why_and_replay_whole(mission_home, tmp_path):
    async with Engine(memory_floor=0, max_failures=1) as engine:
        command = "echo 'error: the disk is full' >&2; exit 3"
        mission = await engine.create("title", "work", command=command, directory=tmp_path)
        await mission.wait()
        before = await engine.why(mission.id)
        directory = mission_home / transcript.DIRECTORY
        assert transcript.prune(directory, max_age_s=0, max_total_bytes=0) == 1
        live, replayed = (
            await engine.why(mission.id),
            replay.why(await exported(engine, mission.id)),
        )
    for after in (live, replayed):
        assert (after["summary"], after["attempts"]) == (before["summary"], before["attempts"])
    assert "the disk is full" in before["summary"]


async def test_the_pointer_to_a_long_result_resolves_after_export_and_import(tmp_path):
    whole = "line\n" * 10_000
    async with Engine(worker=lambda task: whole, memory_floor=0) as engine:
        mission = await engine.create("title", "work")
        await mission.wait()
        records = (await exported(engine, mission.id)).records
    async with Engine(home=tmp_path) as elsewhere:
        await elsewhere.import_mission(
            [record for record in records if record.stream == mission.id]
        )
        assert f"`mission result {mission.id}`" in (await elsewhere.show(mission.id))["result"]
        assert (await elsewhere.result(mission.id)).result == whole
