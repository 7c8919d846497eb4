"""The evening's and the morning's commands, as they are typed."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.acceptance.docs.manual import snippets
from tests.cli.test_mcp import owner
from tests.support.agents import FakeAgent, submit
from tests.support.cli import PROGRAM
from tests.support.github import github
from tests.workspace.repository import Repository

WORK = 'touch "$MISSION_NODE"; echo done'


@pytest.fixture
def repo(mission):
    repo = Repository(mission.directory / "shop")
    repo.commit({"backlog.md": "# Tonight\n- [ ] One\n- [x] Old\n- [ ] Two\n"})
    mission.directory = repo.path
    return repo


def test_a_batch_is_paused_and_cancelled_whole_and_ends_in_one_table(mission, repo):
    assert (
        mission("run", "--plan", "backlog.md", "--dry-run").stdout == "Tonight\n  1 One\n  2 Two\n"
    )
    assert mission("run", "--plan", "-", "--dry-run", input="- [ ] a").stdout == "Plan\n  1 a\n"
    assert not mission.address()
    words = ("run", "--plan", "backlog.md", "--each", "--command", "sleep 600", "--detach")
    one, two = mission(*words).stdout.split()
    mission("cancel", one, "ffffffff", status=2)
    mission("pause", "--batch", two)
    assert mission("wait", one, two, status=3).stdout.count(" paused ") == 2
    mission("cancel", "--batch", one)
    assert "0 of 2 done" in mission("wait", "--batch", one, status=1).stdout
    assert len(re.findall(r"cancelled .* shop +(One|Two)", mission("list").stdout)) == 2
    assert {each["status"] for each in mission.json("list")} == {"failed"}


async def test_a_dry_run_is_checked_as_a_real_one_and_starts_nothing(mission, repo):
    words = ("run", "--plan", "backlog.md", "--dry-run")
    assert "max_nodes is 2" in mission(*words, "--max-nodes", 2, status=2).stderr
    assert "no remote" in mission(*words, "--command", "true", "--pr", status=2).stderr
    assert not mission.address()
    async with owner(mission, "--command", WORK) as call:
        told = await call(
            "create_mission", title="T", description="D", plan="1. a\n2. b", dry_run=True
        )
    assert "2 b  (after 1)" in str(told) and not mission.json("list")


@pytest.mark.slow
def test_an_option_takes_effect_or_is_refused(mission, repo):
    id = mission.detach("Work", "--command", "echo done", "--check", "sleep 600")
    mission("pause", id)
    for words, cause in [
        (("resume", id, "--set", "permissions=all"), "is for agents"),
        (("resume", id, "--set", "in_place=false"), "is fixed"),
        (("show", id, "--set", "check=true"), "no use for check"),
        (("list", "--set", "capacity=2"), "no use for capacity"),
        (("run", "x", "--command", "true", "--model", "big"), "would ignore it"),
        (("run", "x", "--each"), "give --plan"),
        (("run", "x", "--command", "true", "--set", "max_cost=5"), "could not be kept"),
        (("run", "x", "--command", "true", "--set", "max_reviews=2"), "would ignore it"),
        (("run", "x", "--command", "true", "--set", "setup=make"), "would ignore it"),
        (("run", "x", "--command", "true", "--set", "port=1"), "no use for port"),
        (("doctor", "--max-nodes", "3"), "--max-nodes"),
        (("doctor", "--set", "stale_after=3"), "no use for stale_after"),
        (("stats", "--limit", "1"), "name one"),
    ]:
        assert cause in mission(*words, status=2).stderr
    assert mission("resume", id, "--set", "check=true", "--wait").stdout == "done\n"
    changed = 'changed by the owner through the command line: check to "true".'
    assert changed in mission("why", id).stdout


@pytest.mark.slow
def test_a_setting_that_the_running_engine_does_not_have_is_refused(mission, repo):
    id = mission.detach("Work", "--command", "sleep 600", "--capacity", 3)
    assert "would ignore this capacity" in mission("wait", id, "--capacity", 4, status=2).stderr
    mission("cancel", id, "--set", "capacity=3")


@pytest.mark.slow
async def test_a_long_plan_is_the_operators_alone(mission, repo):
    plan = "".join(f"- [ ] Item {n}\n" for n in range(250))
    words = ("run", "--plan", "-", "--command", WORK, "--approve-plan")
    assert mission.json(*words, input=plan, status=3)["node_count"] == 251
    assert "max_nodes is 200" in mission(*words, "--max-nodes", 200, input=plan, status=2).stderr
    async with owner(mission, "--command", WORK) as call:
        said = await call("create_mission", title="x", description="x", plan=plan, refused=True)
    assert "max_nodes is 200" in said


async def test_a_model_plans_follows_up_lands_and_cleans(mission, repo):
    async with owner(mission, "--command", WORK) as call:
        goal = {"title": "Work", "description": "Work"}
        started = await call("create_mission", **goal, plan="- a", each=True, approve_plan=False)
        first = re.search("[0-9a-f]{8}", started)[0]
        await call("mission_result", id=first, wait_seconds=50)
        second = re.search("[0-9a-f]{8}", await call("create_mission", **goal, follows=first))[0]
        await call("mission_result", id=second, wait_seconds=50)
        assert "has landed on main" in await call("land_mission", id=second)
        assert (await call("clean_missions")).count("Removed") == 2
        assert set(call.tools["configure_mission"].input_schema["properties"]) == {"id", "agent"}
    assert repo.files("main") == {"backlog.md", first, second}


async def test_a_model_steers_a_whole_batch_and_does_not_wait_for_a_paused_mission(mission, repo):
    async with owner(mission, "--command", "sleep 600") as call:
        plan = {"title": "x", "description": "x", "plan": "- a\n- b\n- c", "each": True}
        one, two, three = re.findall("[0-9a-f]{8}", await call("create_mission", **plan))
        await call("cancel_mission", id=three)
        await call("pause_mission", id=two, batch=True)
        assert "paused" in await call("mission_result", id=one, wait_seconds=50)
        await call("resume_mission", id=two, batch=True)
        assert "paused" not in await call("list_missions")
        await call("cancel_mission", id=one, batch=True)
        assert (await call("list_missions")).count("cancelled") == 3


@pytest.mark.slow
async def test_a_model_reads_first_what_the_reviewer_still_disputes(mission, repo, tmp_path):
    fake = FakeAgent(tmp_path / "fake")
    fake.on("You are the reviewer", submit("CHANGES: it has no test"))
    profile = (f"{k} = {json.dumps(v)}\n" for k, v in fake.profile().items())
    repo.commit({"mission.toml": "max_reviews = 1\n[agents.fake]\n" + "".join(profile)})
    async with owner(mission, "--command", WORK) as call:
        started = await call("create_mission", title="x", description="x", reviewer="fake")
        id = re.search("[0-9a-f]{8}", started)[0]
        said = await call("mission_result", id=id, wait_seconds=50)
    assert re.search("(?s)with a disputed review.*> CHANGES: it has no test.*> done", said)


def recipe(cue):
    [found] = [each.code for each in snippets("sh", page="docs/overnight.md") if cue in each.code]
    return found.replace("--agent claude", f"--command '{WORK}'").replace("--max-cost 20", "")


def test_the_nightly_recipe_runs_in_crons_bare_environment(mission, repo, tmp_path):
    script = recipe("nightly.sh").replace("$HOME/shop", str(repo.path))
    script = script.replace("$HOME/.local/bin", str(Path(PROGRAM).parent))
    bare = {"HOME": str(tmp_path), "PATH": "/usr/bin:/bin"} | mission.environment
    ended = subprocess.run(["sh", "-c", script], env=bare, capture_output=True, text=True, cwd="/")
    assert "2 of 2 done" in ended.stdout, ended.stderr


def test_the_recipe_for_an_issue(mission, repo):
    with github(repo) as hub:
        environment = os.environ | mission.environment | hub.environment
        environment["PATH"] = f"{Path(PROGRAM).parent}{os.pathsep}{environment['PATH']}"
        environment["GH_REPO"] = "team/project"
        command = ["sh", "-c", recipe("gh issue view")]
        ended = subprocess.run(
            command, env=environment, cwd=repo.path, capture_output=True, text=True
        )
        assert ended.returncode == 0 and "/pull/1" in ended.stderr, ended.stderr
        assert hub.pulls[0]["title"] == "Search is slow"
