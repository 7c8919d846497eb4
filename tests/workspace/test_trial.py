"""The set-up and the check run on the starting commit before any worker does."""

import pytest

from mission_es.workspace import trial
from tests.support.agents import submit
from tests.support.processes import alive, pids_in, until
from tests.support.watching import events, waiting
from tests.workspace.plays import wait_for


@pytest.mark.parametrize(
    ("settings", "cause", "fix"),
    [
        ({"check": "no-such-runner -q"}, "no-such-runner: not found", "`setup`"),
        ({"check": "python3 -m no_such_runner"}, "No module named", ".worktreeinclude"),
        ({"check": "make test"}, "No rule to make target", "`setup`"),
        ({"check": "./shared.txt"}, "Permission denied", "`setup`"),
        ({"check": "git ls-remote https://code.invalid/a", "sandbox": True}, "403", "fetch:code."),
        ({"setup": "echo broken; false"}, "broken", "Mend `setup`"),
    ],
)
async def test_what_cannot_start_stops_the_mission_unpaid(
    engine, repo, tmp_path, settings, cause, fix
):
    mission = await engine.create("Go", "Go", command=f"touch {tmp_path}/ran", **settings)
    assert (await waiting(engine, mission.id, "paused"))["cause"] == "trial"
    shown = await engine.show(mission.id)
    assert cause in shown["paused"] and fix in shown["paused"]
    assert not (tmp_path / "ran").exists()
    assert [shown["nodes"][0][count] for count in ("failures", "spawn_failures")] == [0, 0]


@pytest.mark.parametrize(
    ("path", "check"),
    [("dist/app.js", "cat dist/app.js"), ("local.py", "python3 -c 'import local'")],
)
async def test_a_check_that_needs_what_was_left_out_stops_the_mission(engine, repo, path, check):
    repo.commit({".gitignore": "dist\nlocal.py\nbuild\n"})
    repo.write({path: "", "build/a": ""})
    check = f"echo the build was not found; {check}"
    mission = await engine.create("Go", "Go", command="echo ok", check=check)
    await waiting(engine, mission.id, "paused")
    assert f"need {path.split('/')[0]}, which git" in (await engine.show(mission.id))["paused"]


async def test_work_that_is_to_write_the_check_goes_on_once_resumed(engine, repo):
    command = "echo true > t.sh; chmod +x t.sh; echo written"
    mission = await engine.create("Go", "Go", command=command, check="./t.sh")
    await waiting(engine, mission.id, "paused")
    await engine.resume(mission.id)
    assert (await mission.wait()).result == "written"


def test_a_check_that_fails_already_is_told_to_both_and_compared(mission, repo):
    command = "grep -A3 'no fault of yours'; touch made; sleep 0.5"
    words = ("--set", "in_place=false", "--check", "cat made", "--command", command)
    done = mission("run", "Go", *words)
    assert "made: No such file" in done.stdout
    assert done.stderr.count("On the starting commit, the check failed already") == 2
    assert "passed on it.\nOn the starting commit" in done.stderr
    [listed] = mission.json("list")
    assert "On the starting commit, the check failed" in mission("why", listed["id"]).stdout


async def test_a_slow_check_lets_the_agent_start_and_tells_it_later(
    engine, repo, fake, tmp_path, monkeypatch
):
    monkeypatch.setattr(trial, "MAX_HOLD_S", 0.2)
    fake.on("Go", ("hang",))
    fake.on("no fault of yours", ("run", "touch made"), submit("told"))
    check = f"{wait_for(fake.directory / 'go')}; cat made"
    mission = await engine.create("Go", "Go", agent="f", agents={"f": fake.profile()}, check=check)
    await until(lambda: fake.seen("hanging"))
    assert await events(engine, mission.id, "trial-ended") == []
    (fake.directory / "go").touch()
    assert (await mission.wait()).result == "told"


async def test_a_trial_ends_with_its_mission(engine, repo, tmp_path):
    check = f"echo $$ > {tmp_path}/pid; sleep 600"
    mission = await engine.create("Go", "Go", command="echo ok", check=check)
    [pid] = await pids_in(tmp_path / "pid")
    await engine.cancel(mission.id)
    await until(lambda: not alive(pid))
    assert await events(engine, mission.id, "trial-ended") == []


@pytest.mark.parametrize("confined", [False, True])
async def test_checks_that_need_one_port_never_meet(engine, repo, unused_tcp_port, confined):
    listen = (
        f"import socket, time; s = socket.create_server(('', {unused_tcp_port})); time.sleep(.5)"
    )
    settings = {"check": f'python3 -c "{listen}"', "max_failures": 1, "sandbox": confined}
    missions = [await engine.create(n, n, command=f"touch {n}; echo ok", **settings) for n in "ab"]
    assert [(await mission.wait()).status for mission in missions] == ["done", "done"]
    for mission in missions:
        assert (await engine.show(mission.id))["trial"]["outcome"] == "passed"
