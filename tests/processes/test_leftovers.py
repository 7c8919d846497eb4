"""The workers of an engine that was killed."""

import asyncio
import signal
import subprocess
import sys

import psutil
import pytest

from mission_es import Engine, Refusal
from mission_es.task_client import TaskClient
from tests.support.processes import alive, pids_in
from tests.support.watching import events, root

COMMAND = """
for pid in $(cat pids); do ps -o stat= -p $pid | grep -v Z >> overlap; done
echo "$MISSION_URL $MISSION_TOKEN" >> claims
echo $$ >> pids
exec sleep 600
"""
# This engine freezes at the instant when it would record its worker's pid.
DOOMED = """
import asyncio, os, signal, sys
from mission_es import Engine
from mission_es.engine.claim import Claim
Claim.started = lambda *_, **__: signal.raise_signal(signal.SIGSTOP)
async def main():
    async with Engine(sys.argv[1] or None) as engine:
        await (await engine.create("title", "details", command=sys.argv[2])).wait()
asyncio.run(main())
"""


async def test_a_worker_whose_pid_was_never_recorded_is_replaced_by_exactly_one(
    database_url, tmp_path
):
    arguments = [sys.executable, "-c", DOOMED, database_url or "", COMMAND]
    with subprocess.Popen(arguments, cwd=tmp_path) as doomed:
        try:
            [old] = await pids_in(tmp_path / "pids")
            psutil.Process(old).parent().send_signal(signal.SIGKILL)  # its supervisor dies too
        finally:
            doomed.kill()
    assert alive(old)

    async with Engine(database_url) as engine:
        _, new = await pids_in(tmp_path / "pids", 2)
        assert not alive(old) and (tmp_path / "overlap").read_text() == ""
        (_, old_token), (url, token) = map(
            str.split, (tmp_path / "claims").read_text().splitlines()
        )
        with pytest.raises(Refusal) as refused:
            await asyncio.to_thread(TaskClient(url, old_token).submit, "stale")
        assert refused.value.code == "not-owner"
        await asyncio.to_thread(TaskClient(url, token).submit, "fresh")

        [mission] = await engine.missions()
        node = await root(engine, mission["id"])
        assert (node["result"], node["attempts"], node["failures"]) == ("fresh", 2, 0)
        assert [each["attempt"] for each in await events(engine, mission["id"], "started")] == [2]
        psutil.Process(new).terminate()
