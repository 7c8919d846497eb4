"""The real command, on a real cluster: one CPU on the head with the engine, and two beside it."""

import contextlib
import json
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import mission_es
from mission_es.processes.sweep import MARKER
from tests.processes.ray.lab import ADDRESS, HEAD, SECOND, Lab, Server
from tests.support.agents import FakeAgent, decompose, note, submit
from tests.support.cli import PROGRAM, eventually
from tests.support.postgres import Postgres
from tests.workspace.repository import Repository

pytestmark = [pytest.mark.xdist_group("ray"), pytest.mark.timeout(300)]

PART = {"title": "Part", "description": "Bit", "weight": 2}
DRIVER = "mission_es.processes.ray.ray_driver"
STUBBORN = "trap '' TERM; setsid sleep 600 & echo $MISSION_PROCESS_TREE > claim; wait"


@pytest.fixture(scope="module")
def lab():
    with contextlib.closing(Lab()) as lab:
        yield lab


@pytest.fixture(scope="module")
def server(lab, tmp_path_factory):
    lab.start()
    # No machine has this much memory, and it must not matter.
    server = Server(lab, tmp_path_factory.mktemp("server"), memory_floor="100000GB")
    yield server
    server.kill()


@pytest.fixture
def mission(lab, server, tmp_path):
    """Commands run in the test's own directory."""
    lab.start()
    if not server.running:
        server.start()
    server.directory = tmp_path
    eventually(lambda: capacity(server) == Lab.HEAD_CPUS + Lab.SECOND_CPUS)
    yield server
    eventually(lambda: not lab.leftovers())
    assert "Traceback" not in server.said


@pytest.fixture
def pair(lab, tmp_path):
    """An engine and its standby. The head has no way to PostgreSQL but the socket's file."""
    lab.start()
    with Postgres(unix_socket_directories=".") as postgres:
        url = f"{postgres.create_database()}?host={postgres.directory}/data"
        servers = [Server(lab, tmp_path, name, database_url=url) for name in ("first", "standby")]
        try:
            servers[0].start()
            servers[1].start(until="stands by")
            yield servers
        finally:
            for server in servers:
                server.kill()


@pytest.fixture
def fake(tmp_path):
    agent = FakeAgent(tmp_path / "fake", can=("http", "resume", "steer"))
    profile = f"[agents.fake]\ncommand = {json.dumps(shlex.join(agent.command))}\n"
    (tmp_path / "mission.toml").write_text(profile)
    agent.on("Do the whole", note("One part."), decompose(PART))
    return agent


def capacity(server):
    return server.get("/v1/load")["capacity"]


def written(path):
    return eventually(lambda: path.exists() and path.read_text().strip(), 60)


def occupy(mission, name, weight):
    """Keep a machine's CPUs until the file `name` is deleted."""
    command = f"hostname > {name}; while test -e {name}; do sleep 0.1; done; hostname"
    mission.detach(name, "--command", command, "--weight", weight)
    return written(mission.directory / name)


def machines(mission, id):
    return [event["machine"] for event in mission.events(id, "started")]


@pytest.mark.slow
def test_the_doctor_joins_the_cluster_or_says_how_to(lab, mission, tmp_path):
    assert "Ray has 3 CPUs; the capacity is 3" in mission("doctor").stdout
    apart = ["unshare", "--pid", "--fork", "--mount-proc"]
    settings = {"MISSION_HOME": str(tmp_path), "MISSION_RAY_ADDRESS": ADDRESS}
    said = lab.head.run(*apart, PROGRAM, "doctor", status=1, **settings).stdout
    assert f"Can't join the Ray cluster at {ADDRESS}: this machine is not one of its nodes" in said


@pytest.mark.slow
def test_a_function_heavier_than_any_machine_runs_on_the_largest_and_is_checked_there(
    mission, tmp_path
):
    (tmp_path / "where.py").write_text(
        "import os, socket\n"
        "def work(task):\n"
        "    task.note('A call to the engine, which listens on the loopback of the head.')\n"
        "    return f'{socket.gethostname()} {os.environ[\"GREETING\"]}'\n"
    )
    words = ["--worker", "where:work", "--weight", 8, "--check", "hostname > checked"]
    assert mission("run", "Where?", *words, GREETING="hello").stdout == "second hello\n"
    assert written(tmp_path / "checked") == "second"


@pytest.mark.slow
def test_the_owner_attaches_on_the_head_to_a_node_of_another_machine(lab, mission, tmp_path):
    command = "hostname > began; cat mine || sleep 600"
    id = mission.detach("Work", "--command", command, "--weight", 2)
    assert written(tmp_path / "began") == "second"
    on_a_terminal = "import pty, sys; pty.spawn(sys.argv[1:], stdin_read=lambda _: keys.pop())"
    typing = f"keys = [b'', b'hostname > mine; exit\\n']; {on_a_terminal}"
    attach = (sys.executable, "-c", typing, PROGRAM, "attach", id)
    lab.head.run(*attach, directory=tmp_path, **mission.environment)
    assert mission.json("wait", id)["result"] == "head"


@pytest.mark.slow
def test_a_machine_that_lacks_the_package_is_named_in_a_failed_start(lab, mission):
    package = Path(mission_es.__file__).parent
    lab.second.run("mount", "-t", "tmpfs", "none", package)  # in that machine's mounts only
    try:
        id = mission.detach("Here", "--command", "hostname", "--weight", 2)
        failed = eventually(lambda: mission.events(id, "reclaimed"), 60)[0]
        mission("cancel", id)
    finally:
        lab.second.run("umount", package)
    assert failed["cause"] == "spawn-failed"
    assert f"The machine {SECOND} can't run mission-es" in failed["evidence"]["error"]
    assert "No module named" in failed["evidence"]["error"]


@pytest.mark.slow
def test_waiting_for_ray_to_find_room_charges_nothing(mission, tmp_path):
    assert occupy(mission, "first", 1.5) == "second"
    # The capacity admits it, but the rest is split over the two machines.
    limits = ["--stale-after", 2, "--round-limit", 2]
    id = mission.detach("Late", "--command", "hostname", "--weight", 1.5, *limits)
    time.sleep(3)
    assert mission.events(id, "dispatched") and not mission.events(id, "started")
    (tmp_path / "first").unlink()
    done = mission.json("wait", id)
    assert (done["result"], done["nodes"][0]["attempts"]) == ("second", 1)


@pytest.mark.slow
def test_an_agent_is_corrected_and_its_parent_is_woken_where_it_lives(mission, fake, tmp_path):
    fake.on("Bit", ("be_steered",))
    fake.on("Enough", submit("stopped as told"))
    fake.on("What your children concluded", submit("all done"))
    assert [occupy(mission, "two", 2), occupy(mission, "one", 1)] == ["second", "head"]
    (tmp_path / "two").unlink()
    id = mission.detach("Do the whole", "--agent", "fake")
    eventually(lambda: len(fake.prompts) == 2, 60)
    (tmp_path / "one").unlink()
    mission("adjust", mission.events(id, "started")[-1]["node"], "Enough")

    assert mission("wait", id).stdout == "all done\n"
    first, _, woken = mission.events(id, "started")
    assert (woken["machine"], woken["conversation"]) == (SECOND, first["conversation"])
    assert fake.seen("_session/steering") and "stopped as told" in fake.prompts[-1]


def test_a_copy_is_mounted_and_confined_on_the_other_machine(mission, tmp_path):
    (tmp_path / "private").write_text("the owner's")
    repo = Repository(tmp_path / "project")
    repo.commit({".gitignore": "node_modules\n"})
    repo.write({"node_modules/dependency": "installed"})
    confined = f"test $PWD = {repo.path} && ! cat {tmp_path}/private && cat node_modules/dependency"
    command = f'touch made; mission task submit "$({confined})"'
    words = ("--set", "sandbox=true", "--set", "in_place=false", "--directory", repo.path)
    done = mission.json(
        "run", "Go", *words, "--weight", 2, "--command", command, "--check", confined
    )

    assert (done["result"], done["trial"]["outcome"]) == ("installed", "passed")
    assert machines(mission, done["id"]) == [SECOND, SECOND]
    assert "made" in repo.files(done["branch"]) and not (repo.path / "made").exists()


def test_cancelling_leaves_no_process_on_any_machine(lab, mission, tmp_path):
    id = mission.detach("Stay", "--command", STUBBORN, "--weight", 2)
    written(tmp_path / "claim")
    assert ["sleep", "600"] in lab.leftovers()
    mission("cancel", id)
    eventually(lambda: mission.events(id, "released"))
    assert ["sleep", "600"] not in lab.leftovers()


@pytest.mark.slow
def test_a_killed_engine_leaves_no_process_and_the_next_one_carries_on(lab, mission, tmp_path):
    command = f"test -e claim && exec echo carried on; {STUBBORN}"
    id = mission.detach("Stay", "--command", command, "--weight", 2)
    claim = written(tmp_path / "claim")
    mission.kill()
    eventually(lambda: not lab.leftovers(), 10)

    # What would be left if the worker's supervisor had been killed too.
    orphan = lab.second.inside("setsid", "--wait", "env", f"{MARKER}={claim}", "sleep", 600)
    with subprocess.Popen(orphan) as stray:
        eventually(lab.leftovers)
        mission.start()
        stray.wait(5)
    done = mission.json("wait", id)
    assert (done["result"], done["nodes"][0]["failures"]) == ("carried on", 0)


@pytest.mark.slow
def test_a_killed_driver_costs_no_failure_and_the_engine_joins_again(lab, mission, tmp_path):
    command = f"exec 9>lock; flock -n 9 || exit 1; test -e claim && exec hostname; {STUBBORN}"
    id = mission.detach("Stay", "--command", command, "--weight", 2)
    written(tmp_path / "claim")
    [driver] = [each for each, words, _ in lab.head.processes() if DRIVER in words]
    driver.kill()
    done = mission.json("wait", id)
    assert (done["result"], done["nodes"][0]["failures"]) == ("second", 0)
    assert [event["cause"] for event in mission.events(id, "reclaimed")] == ["restart"]


@pytest.mark.slow
@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_a_standby_ends_the_first_engines_workers_on_other_machines(lab, pair, tmp_path, blow):
    first, standby = pair
    command = f"exec 9>lock; flock -n 9 || exit 1; test -e claim && exec hostname; {STUBBORN}"
    id = first.detach("Stay", "--command", command, "--weight", 2)
    written(tmp_path / "claim")
    first.signal(blow)
    eventually(lambda: "Serving" in standby.said)
    done = standby.json("wait", id)
    assert (done["result"], done["nodes"][0]["failures"]) == ("second", 0)
    if blow == signal.SIGSTOP:
        first.signal(signal.SIGCONT)
        assert first.wait() == 2 and "taken over by another engine" in first.said
    eventually(lambda: not lab.leftovers())


@pytest.mark.slow
def test_a_machine_killed_mid_mission_costs_no_failure(lab, mission, fake, tmp_path):
    on_second = "touch working; test $(hostname) = head || sleep 600"
    fake.on("Bit", ("run", on_second), submit("the part is done"))
    fake.on("Notes from earlier attempts", submit("done afresh"))
    id = mission.detach("Do the whole", "--agent", "fake", "--weight", 2)
    eventually((tmp_path / "working").exists, 60)
    lab.second.kill()

    done = mission.json("wait", id)
    assert done["result"] == "done afresh"
    assert [(node["failures"], node["stalls"]) for node in done["nodes"]] == [(0, 0), (0, 0)]
    lost, *wakes = mission.events(id, "reclaimed")
    assert lost["cause"] == "restart" and SECOND in lost["evidence"]["error"]
    assert [event["cause"] for event in wakes] == ["wake-failed", "wake-failed"]
    assert machines(mission, id) == [SECOND, SECOND, HEAD, HEAD]
    assert capacity(mission) == Lab.HEAD_CPUS
