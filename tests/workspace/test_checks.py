from pathlib import Path

import pytest

from mission_es import Engine
from mission_es.processes import transcript
from tests.support.agents import decompose, note, submit
from tests.support.processes import alive, pids_in, until
from tests.support.watching import events
from tests.workspace.plays import finished, play, setbacks, split, touch, wait_for


async def test_a_failed_check_wakes_the_same_conversation_and_counts_once(repo, fake):
    fake.on("Do it", ("run", "echo wrong > answer"), submit("first"))
    fake.on("found wrong in", ("run", "echo right > answer"), submit("second"))
    check = 'grep -q right answer || { echo "found $(cat answer) in $PWD" >&2; exit 1; }'
    async with Engine(agent="fake", agents={"fake": fake.profile()}) as engine:
        outcome = await finished(engine, None, check=check)
        [root] = (await engine.show(outcome.id))["nodes"]

    [opened], [resumed] = fake.seen("session/new"), fake.seen("session/resume")
    assert (outcome.result, root["failures"]) == ("second", 1)
    assert opened["cwd"] == resumed["cwd"]
    assert f"found wrong in {opened['cwd']}" in fake.prompts[1]
    assert "wrong" not in repo.git("log", "--patch", f"mission/{outcome.id}")


async def test_a_result_that_never_passes_never_lands(repo, engine):
    outcome = await finished(engine, "touch new.txt; echo ok", check="false", max_failures=2)

    assert outcome.status == "failed" and "failed its check" in outcome.result
    assert repo.landed(outcome.id) == []
    assert "new.txt" in repo.files((await events(engine, outcome.id, "work-saved"))[-1]["ref"])


async def test_the_roots_check_sees_exactly_the_commit_that_lands(repo, engine, tmp_path):
    command = play(root=[split("a"), "touch root.txt stray.log"], a="touch a.txt")
    check = f"git rev-parse HEAD > {tmp_path}/seen; git status --short --ignored >> {tmp_path}/seen"
    outcome = await finished(engine, command, check=check)

    assert (tmp_path / "seen").read_text().strip() == repo.git("rev-parse", f"mission/{outcome.id}")
    assert {"a.txt", "root.txt"} < repo.files(f"mission/{outcome.id}")


async def test_a_branch_that_moves_during_the_check_is_merged_and_checked_again(
    repo, engine, tmp_path
):
    check = f"ls >> {tmp_path}/seen; {touch(tmp_path / 'began')}; {wait_for(tmp_path / 'go')}"
    mission = await engine.create("root", "Do it", command="touch new.txt; echo ok", check=check)
    await until((tmp_path / "began").exists)
    repo.commit({"users.txt": "mine\n"})
    repo.git("branch", "--force", f"mission/{mission.id}", "main")
    (tmp_path / "go").touch()
    await mission.wait()

    assert {"new.txt", "users.txt"} < repo.files(f"mission/{mission.id}")
    assert "users.txt" in (tmp_path / "seen").read_text()


@pytest.mark.slow
async def test_a_profiles_check_catches_children_that_only_fail_together(repo, fake):
    children = [{"title": name, "description": f"Claim {name}"} for name in "ab"]
    fake.on("Do it", note("Two."), decompose(*children))
    for mine, other in ("ab", "ba"):
        together = f"{touch(fake.directory / mine)}; {wait_for(fake.directory / other)}"
        fake.on(f"Claim {mine}", ("run", f"touch {mine}.port; {together}"), submit(mine))
    fake.on("failed its check", ("run", "rm -f b.port; touch a.port"), submit("shared"))
    fake.on("What your children concluded", submit("done"))
    profile = fake.profile(check="test $(ls | grep -c port) -le 1")
    async with Engine(agent="fake", agents={"fake": profile}, capacity=4) as engine:
        outcome = await finished(engine, None)
        assert await setbacks(engine, outcome.id) == ["check-failed"]

    for commit in repo.git("rev-list", f"mission/{outcome.id}").split():
        assert not {"a.port", "b.port"} <= repo.files(commit)


async def test_a_check_in_place_has_no_token_and_leaves_a_masked_transcript(
    repo, engine, monkeypatch
):
    monkeypatch.setenv("SERVICE_TOKEN", "hunter2-hunter2")
    check = 'test -e new.txt && echo "[$MISSION_TOKEN] $SERVICE_TOKEN"'
    outcome = await finished(engine, "touch new.txt; echo ok", check=check, in_place=True)

    path = Path((await events(engine, outcome.id, "started"))[-1]["transcript"])
    said = [entry["text"] for entry in transcript.read(path)]
    assert said == [check, "[] [secret]\n", "The check exited with status 0."]
    assert outcome.status == "done" and repo.git("branch", "--list", "mission/*") == ""


async def test_a_check_past_its_time_limit_fails_and_is_ended(repo, engine, tmp_path):
    check = f"sleep 100 & echo $! > {tmp_path}/pid; wait"
    outcome = await finished(engine, "echo ok", check=check, check_limit=1, max_failures=1)

    assert outcome.status == "failed" and "time limit of 1" in outcome.result
    assert not alive(*await pids_in(tmp_path / "pid"))


async def test_a_long_output_keeps_its_first_error_and_its_end(repo, engine):
    check = "echo 'error: the cause'; seq 50000; exit 1"
    outcome = await finished(engine, "echo ok", check=check, max_failures=1)

    output = (await events(engine, outcome.id, "reclaimed"))[0]["evidence"]["output"]
    assert output.startswith("error: the cause") and output.endswith("49999\n50000")
    assert len(output) < 4000


async def test_a_check_holds_capacity(empty, tmp_path):
    check = f"{touch(tmp_path / 'began')}; {wait_for(tmp_path / 'go')}"
    async with Engine(capacity=1) as engine:
        await engine.create("root", "Do it", command="echo ok", check=check)
        await until((tmp_path / "began").exists)
        other = await engine.create("other", "Wait", command="echo ok")
        assert (await engine.waiting_for(other.id))["reason"] == "capacity"
        (tmp_path / "go").touch()
        assert (await other.wait()).status == "done"
