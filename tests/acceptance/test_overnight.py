"""From a backlog to merged work, with a real agent. The engine is killed at each stage."""

import threading

from tests.support.agents import Hang, Shell, decompose, note, real_agents, submit
from tests.support.cli import eventually
from tests.support.github import gh_program, github
from tests.workspace.repository import Repository

ITEMS = ["alpha", "beta", "gamma", "delta", "epsilon"]


def count(mission, id, kind):
    return sum(event["type"] == kind for event in mission.events(id))


def once(first, then):
    """A model's step that is `first` one time, and `then` from there on."""
    taken = threading.Lock()
    return lambda _: first if taken.acquire(blocking=False) else then


@real_agents(slow=["claude"], needs=[gh_program])
def test_the_evening_the_night_and_the_morning(agent, mission, tmp_path):
    repo, model = Repository(tmp_path / "shop"), agent.model
    hold = tmp_path / "shop" / "hold"
    check = "test ! -e hold || sleep 2"
    repo.commit({"backlog.md": "".join(f"- [ ] Add {name}\n" for name in ITEMS)})
    mission.directory = repo.path
    options = ("--agent", agent.name, "--check", check, "--max-cost", "20")

    # A backlog of five.
    for name in ITEMS:
        model.on(f"Your node: Add {name}", Shell(f"echo {name} > {name}"), submit(f"Added {name}"))
    backlog = mission("run", "--plan", "backlog.md", "--each", *options, "--detach").stdout.split()
    mission.kill_engine()
    assert "5 of 5 done" in mission("wait", "--batch", backlog[0]).stdout
    assert [repo.landed(id) for id in backlog] == [[f"Add {name}"] for name in ITEMS]

    # A plan that is sent back, and then approved.
    def plan(title):
        return note("One part."), decompose({"title": title, "description": title})

    model.on("Your node: Build a sum", *plan("Rewrite everything"))
    model.on("Only write sum.sh", *plan("Write the script"))
    model.on("Your node: Write the script", Shell("echo 'echo $(($1-$2))' > sum.sh"), submit("ok"))
    model.on("Write the script [", submit("There is a sum."))
    finding = submit("CHANGES: sum.sh subtracts")
    model.on("You are the reviewer", Shell("sh sum.sh 1 2; rm backlog.md"), once(Hang(), finding))
    model.on("> +echo $(($1+$2))", submit("ACCEPT"))
    model.on("has sent your work back", Shell("sed -i s/-/+/ sum.sh"), submit("It adds now."))
    words = ("run", "Build a sum", "--approve-plan", "--reviewer", agent.name, *options)
    id = mission.json(*words, status=3)["id"]
    mission("adjust", id, "Only write sum.sh")
    mission.kill_engine()
    assert "Write the script" in mission("wait", id, status=3).stderr
    assert not model.heard("Your node: Rewrite") and not model.heard("Your node: Write the")

    # A review that catches a fault.
    mission("approve", id)
    model.wait_for("You are the reviewer", count=2)
    mission.kill_engine()
    model.on('This is execution 2 of your node "Review 1', finding)
    done = mission.json("wait", id)
    assert (done["result"], done["caveats"]) == ("It adds now.", [])
    assert (done["review"]["verdict"], done["review"]["rounds"]) == ("accepted", 2)
    assert repo.files(done["branch"]) == {"backlog.md", "sum.sh"}

    # A follow-up, whose pull request is made just as the engine is killed.
    with github(repo) as hub:
        mission.environment |= hub.environment
        killed = threading.Event()
        hub.on_created = lambda: (mission.kill_engine(), killed.set())
        model.on("Your node: Also rename it", Shell("git mv sum.sh add.sh"), submit("Renamed."))
        model.on("> Renamed.", submit("ACCEPT"))
        follow_up = mission.detach("Also rename it", "--from", id, "--pr")
        assert killed.wait(120)
        assert mission.json("wait", follow_up)["pull_request"]["url"] == hub.pulls[0]["url"]
        assert len(hub.pulls) == count(mission, follow_up, "pushed") == 1
        assert "Review: accepted in round 2" in hub.pulls[0]["body"]

    # A landing after the owner's branch has moved, which is killed during its check.
    repo.commit({hold.name: ""})
    landing = mission.start("land", follow_up)
    eventually(lambda: "sleep 2" in agent.processes())
    mission.kill_engine()
    assert landing.wait(90) == 0, landing.stderr.read()
    assert repo.files("main") == {"backlog.md", "add.sh", "hold"}
    assert len(repo.git("log", "--merges", "--oneline").splitlines()) == 1
    assert count(mission, follow_up, "landed") == 1
    kept = {each["id"] for each in mission.json("clean") if each["kept"]}
    assert kept == set(backlog)
    mission("db", "verify")
