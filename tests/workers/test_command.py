import json
import os
import shlex
import subprocess
import sys

import pytest

from tests.support.processes import alive, pids_in
from tests.support.watching import at_rest, events, first_event, root, transcript_of, waiting

PYTHON = shlex.quote(sys.executable)


def client(call):
    script = f"from mission_es.task_client import TaskClient as T; T.from_environment().{call}"
    return f"{PYTHON} -c {shlex.quote(script)}"


async def run(engine, command, **options):
    return await (await engine.create("title", "details", command=command, **options)).wait()


async def evidence_of(engine, command, **options):
    outcome = await run(engine, command, max_failures=1, **options)
    assert outcome.status == "failed"
    taken = await first_event(engine, outcome.id, "reclaimed")
    assert taken["cause"] == "vanished"
    return taken["evidence"]


async def test_any_script_works_unchanged(engine, tmp_path):
    outcome = await run(engine, "grep -c details; echo aside >&2; pwd; echo $MISSION_NODE")
    assert outcome.result == f"1\n{tmp_path}\n{outcome.id}"
    entries = {entry["kind"]: entry["text"] for entry in await transcript_of(engine, outcome.id)}
    assert "details" in entries["prompt"]
    assert (entries["stderr"], entries["exit"]) == ("aside\n", "The process exited with status 0.")


async def test_a_command_need_not_read_a_long_prompt(engine):
    mission = await engine.create("title", "long " * 100_000, command="printf 'caf\\351'")
    assert (await mission.wait()).result == "caf\ufffd"


async def test_mission_is_on_the_path_and_nothing_else_of_ours(engine):
    command = '{ ls "${PATH%%:*}"; printf %s "${PATH#*:}"; } | mission task submit -'
    outcome = await run(engine, command, environment={"PATH": "/usr/bin:/bin"})
    assert outcome.result == "mission\n/usr/bin:/bin"


@pytest.mark.parametrize(
    ("command", "error", "details"),
    [
        ("echo half; exit 3", "half", {"exit_status": 3}),
        ("kill -ABRT $$", "SIGABRT", {"signal": "SIGABRT"}),
        ("echo aside >&2", "printed nothing", {"exit_status": 0}),
        ("no-such-program", "is missing (/bin/sh: ", {"exit_status": 127}),
        ("touch plain; ./plain", "can't be executed", {"exit_status": 126}),
        ("seq 3000; echo 'fatal: no'; seq 3000; false", "fatal: no", {"exit_status": 1}),
        (f"{PYTHON} -c 'bytes(1 << 60)'", "MemoryError", {"out_of_memory": True}),
        ("head -c 20000000 /dev/zero | tr '\\0' x", "more than the 16,000,000 bytes", {}),
        (f"{client('decompose([])')}; echo split", "without submitting", {"exit_status": 0}),
    ],
)
async def test_any_other_ending_is_explained(engine, command, error, details):
    evidence = await evidence_of(engine, command)
    assert error in evidence["error"]
    assert details.items() <= evidence.items()


async def test_a_directory_that_is_gone_is_a_failed_start(engine, tmp_path):
    (tmp_path / "brief").mkdir()
    mission = await engine.create("a", "b", command='rmdir "$PWD"', directory=tmp_path / "brief")
    await waiting(engine, mission.id, "cooldown")
    taken = await events(engine, mission.id, "reclaimed")
    assert taken[1]["cause"] == "spawn-failed"
    assert "brief: No such file or directory" in taken[1]["evidence"]["error"]


async def test_secrets_reach_no_result_evidence_or_transcript(engine, mission_home):
    options = {"environment": {**os.environ, "SHOP_API_KEY": "hunter-" + "two"}}
    command = 'echo "$MISSION_TOKEN" >> tokens; echo "$SHOP_API_KEY $MISSION_TOKEN"'
    assert (await run(engine, command, **options)).result == "[secret] [secret]"
    evidence = await evidence_of(engine, f"{command}; false", **options)
    assert evidence["output"] == "[secret] [secret]"
    records = set(mission_home.rglob("*")) - set(mission_home.glob("missions/*.environment.json"))
    stored = b"".join(file.read_bytes() for file in records if file.is_file())
    with open("tokens", "rb") as tokens:
        assert not any(secret in stored for secret in [b"hunter-two", *tokens.read().split()])


async def test_a_silent_build_is_not_stalled_but_keeps_to_the_round_limit(engine):
    command = "(while :; do :; done) & wait"
    limited = engine.settings.changed({"stale_after": 1, "round_limit": 2.5})
    mission = await engine.create("a", "b", command=command, settings=limited)
    taken = await first_event(engine, mission.id, "reclaimed")
    assert (taken["cause"], taken["verdict"]) == ("hung", "round")


async def test_standard_error_is_only_a_sign_of_life(engine):
    command = "while :; do echo retrying >&2; sleep 0.2; done"
    mission = await engine.create("a", "b", command=command, stale_after=1.5)
    taken = await first_event(engine, mission.id, "reclaimed")
    assert (taken["cause"], taken["verdict"]) == ("hung", "output")


async def test_a_stall_shows_the_question_that_the_command_was_asking(engine):
    mission = await engine.create("a", "b", command="printf 'Sure? '; sleep 600", stale_after=1)
    taken = await first_event(engine, mission.id, "reclaimed")
    assert (taken["cause"], taken["evidence"]["output"]) == ("stalled", "Sure?")


async def test_a_worker_that_lingers_after_submitting_is_ended_at_no_charge(engine, tmp_path):
    submit = client("submit('in')")
    outcome = await run(engine, f"echo $$ > pids; {submit}; exec sleep 600")
    await at_rest(engine)
    assert not any(map(alive, await pids_in(tmp_path / "pids")))
    node = await root(engine, outcome.id)
    assert (node["result"], node["attempts"], node["failures"]) == ("in", 1, 0)


async def test_cancelling_ends_a_stubborn_grandchild_and_spares_its_namesake(engine, tmp_path):
    stubborn = "import os; os.setsid(); os.system('echo $$ >> pids; exec sleep 600')"
    command = f"trap '' TERM; {PYTHON} -c {shlex.quote(stubborn)} & wait"
    with subprocess.Popen(["sleep", "600"]) as namesake:
        try:
            mission = await engine.create("a", "b", command=command)
            [grandchild] = await pids_in(tmp_path / "pids")
            await engine.cancel(mission.id)
            await at_rest(engine)
            assert not alive(grandchild) and namesake.poll() is None
        finally:
            namesake.kill()


async def test_heartbeats_do_not_grow_the_log(engine):
    quiet = await run(engine, "echo done")
    chatty = await run(engine, "seq 100000 >&2; echo done")
    kinds = [[event["type"] for event in await engine.events(each.id)] for each in (quiet, chatty)]
    assert kinds[0] == kinds[1]
    assert "99999" not in json.dumps(await engine.events(chatty.id))
