"""Odd paths, locales, bytes and streams."""

import os
import subprocess

import pytest

from mission_es import Engine, Refusal
from mission_es.config import settings
from tests.support.cli import LIMIT_SECONDS, PROGRAM, Mission

LATIN = os.fsdecode(b"caf\xe9")


def test_odd_paths_and_bytes_in_the_c_locale_with_every_stream_closed(tmp_path):
    mission = Mission(tmp_path / "hô me%20?#[x]", tmp_path / "dé jà")
    mission.directory.mkdir()
    mission.environment |= {"LC_ALL": "C", "RAW": LATIN}
    command = 'printf %s "$RAW" > raw; mission task submit "$RAW in ${PWD##*/}"'
    try:
        closed = ["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh", PROGRAM]
        subprocess.run(
            [*closed, "run", LATIN, "--command", command],
            cwd=mission.directory,
            env=os.environ | mission.environment,
            timeout=LIMIT_SECONDS,
            check=True,
        )
        [listed] = mission.json("list")
    finally:
        mission.close()
    assert (listed["title"], listed["result"]) == ("caf\ufffd", "caf\ufffd in dé jà")
    assert (mission.directory / "raw").read_bytes() == b"caf\xe9"


@pytest.mark.parametrize("name", ["home", "database_url", "check", "model"])
def test_a_setting_that_is_not_utf_8_is_refused_by_name(name):
    with pytest.raises(Refusal, match=f"setting {name} is not UTF-8"):
        settings.load({name: LATIN})


async def test_a_command_is_never_repaired_into_another():
    async with Engine() as engine:
        with pytest.raises(Refusal, match="command is not UTF-8"):
            await engine.create("Remove", "Remove it.", command=f"rm {LATIN}")


async def test_a_deleted_working_directory_is_named_and_stops_no_engine(tmp_path, monkeypatch):
    (gone := tmp_path / "gone").mkdir()
    monkeypatch.chdir(gone)
    async with Engine(memory_floor=0) as engine:
        gone.rmdir()
        with pytest.raises(Refusal, match="working directory no longer exists"):
            settings.load()
        with pytest.raises(Refusal, match="working directory no longer exists"):
            await engine.create("Here", "Work here.", command="echo done")
        mission = await engine.create("There", "Work there.", command="pwd", directory=tmp_path)
        assert (await mission.wait()).result == str(tmp_path.resolve())
