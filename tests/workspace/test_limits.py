"""Budgets, questions, retries and measured load, as a user meets them."""

import json
from collections import Counter

import pytest

from mission_es import Child, Engine, GiveUp, Split
from mission_es.domain.scheduling import measures
from tests.support.agents import Call, decompose, note, submit
from tests.support.processes import until
from tests.support.watching import events
from tests.workspace.plays import play, split, touch, wait_for

REPORT_USD = 0.04


@pytest.fixture
def with_fake(mission, fake):
    command = json.dumps(fake.profile()["command"])
    allow = json.dumps([f"edit:{fake.directory}"])
    settings = f"agent = 'fake'\n[agents.fake]\ncommand = {command}\nallow = {allow}\n"
    (mission.home / "mission.toml").write_text(settings)
    return mission.home / "mission.toml"


def spending():
    return [
        step for n in range(1, 200) for step in (("cost", n * REPORT_USD), ("run", "sleep 0.3"))
    ]


@pytest.mark.slow
def test_usage_past_the_limit_stops_work_mid_round_and_resume_raises_it(
    mission, repo, fake, with_fake
):
    with with_fake.open("a") as file:
        file.write("prices = { input = 3, output = 15 }\n")
    names = "abc"
    fake.on(
        "Spend",
        note("Three."),
        decompose(*({"title": n, "description": f"Burn {n}"} for n in names)),
    )
    together = "; ".join(wait_for(fake.directory / name) for name in names)
    for name in names:
        begin = f"touch {name}.txt; {touch(fake.directory / name)}; {together}"
        fake.on(f"Burn {name}", ("run", begin), *spending())
    fake.on("when the mission paused", submit("Enough."))
    fake.on("What your children concluded", submit("Spent."))

    paused = mission.json("run", "Spend", "--max-cost", "0.50", status=3)
    id = paused["id"]
    assert "the limit is $0.50" in paused["paused"]
    assert "limit" in mission("resume", id, status=2).stderr
    ended = mission.json("resume", id, "--max-cost", "5", "--wait")

    assert 0.50 <= ended["cost"] <= 0.50 + len(names) * REPORT_USD
    assert [node["failures"] for node in ended["nodes"]] == [0] * 4
    assert {f"{name}.txt" for name in names} < repo.files(f"mission/{id}")


def test_cost_that_is_not_reported_is_unknown_and_can_not_be_limited(mission, fake, with_fake):
    fake.on("Be cheap", submit("Done."))

    assert "reports no cost" in mission("run", "Be cheap", "--max-cost", "1", status=2).stderr
    assert "cost unknown" in mission("run", "Be cheap").stderr
    assert [each["cost"] for each in mission.json("list")] == [None]


def test_run_states_the_default_limit_and_every_display_has_the_cost(mission, fake, with_fake):
    fake.on("Pay", ("cost", 1.5), submit("Paid."))
    said = mission("run", "Pay", "--in-place").stderr
    assert "It pauses at $25.00 or 25,000,000 tokens" in said and "$1.50" in said
    [listed] = mission.json("list")
    assert "$1.50" in mission("list").stdout
    assert mission("show", listed["id"]).stdout.count("$1.50") == 2  # the mission's, the node's
    assert "no limit on cost" in mission("run", "Pay", "--max-cost", "none").stderr


def test_a_standing_cost_limit_bars_no_command_but_one_asked_of_it_is_refused(mission):
    (mission.directory / "mission.toml").write_text("max_cost = 20\n")
    run = ("run", "Say it", "--command", "echo said")

    assert mission(*run).stdout == "said\n"
    assert "reports no cost" in mission(*run, "--max-cost", "1", status=2).stderr


def test_only_the_node_that_asks_waits_and_the_command_line_answers(mission):
    ask = "mission task ask 'Tabs or spaces?' --assume spaces"
    command = play(
        root=[split("asker", "other"), "true"],
        asker=[ask, 'echo "$prompt" | grep "owner answered"; exit'],
    )
    waiting = mission.json("run", "root", "--command", command, "--capacity", "1", status=3)
    _, asker, other = waiting["nodes"]
    assert (asker["waiting_for"]["reason"], other["status"]) == ("owner", "done")

    ended = mission.json("answer", asker["id"], "Tabs.", "--wait")
    assert ended["nodes"][1]["result"].strip() == "The owner answered: Tabs."


async def test_unanswered_a_question_takes_its_assumption_and_a_permission_is_denied(repo, fake):
    action = (
        "ask",
        {"title": "make deploy", "kind": "execute", "rawInput": {"command": "make deploy"}},
    )
    fake.on("Do it", Call("ask_owner", question="Tabs or spaces?", assumption="spaces"))
    fake.on("Go by the assumption: spaces", action)
    fake.on("This is denied", submit("Spaces, and not deployed."))
    settings = {"agent": "fake", "agents": {"fake": fake.profile()}, "sandbox": False}
    async with Engine(answer_within=0.2, **settings) as engine:
        outcome = await (await engine.create("root", "Do it")).wait()
        answers = await events(engine, outcome.id, "answered")

    assert outcome.result == "Spaces, and not deployed."
    assert [(a["text"], a.get("granted")) for a in answers] == [("spaces", None), ("no", False)]


async def test_a_retry_in_a_hundred_nodes_runs_one_leaf_and_its_ancestors(database_url):
    ran, broken = Counter(), {"root.4.7"}

    async def work(task):
        ran[task.title] += 1
        if task.title in broken or any(child.status == "failed" for child in task.children):
            return GiveUp("It is broken.")
        if task.children or task.depth == 3:
            return "done"
        return Split(
            "Parts.", [Child(f"{task.title}.{n}", "a part") for n in range(8 + task.depth)]
        )

    async with Engine(database_url, worker=work, max_children=10, capacity=8) as engine:
        mission = await engine.create("root", "Do it")
        assert (await mission.wait()).status == "failed"
        nodes = {node["title"]: node["id"] for node in (await engine.show(mission.id))["nodes"]}
        ran.clear()
        await engine.retry(nodes[broken.pop()])
        assert (await mission.wait()).status == "done"

    assert len(nodes) == 100 and ran == {"root.4.7": 1, "root.4": 1, "root": 1}


async def test_a_worker_that_uses_more_than_its_weight_counts_for_what_it_uses(
    empty, fake, monkeypatch
):
    monkeypatch.setattr(measures, "SUSTAINED_MS", 500)
    # Each in a session of its own, to get its share of a loaded machine.
    fake.on("Build", ("run", "setsid sh -c 'while :; do :; done' & " * 8 + "wait"))
    fake.on("Chat", ("hang",))
    settings = {"agent": "fake", "agents": {"fake": fake.profile()}, "in_place": True}
    async with Engine(capacity=1, stale_after=10, **settings) as engine:
        hungry = await engine.create("root", "Build")
        measured = await until(lambda: events(engine, hungry.id, "measured"), 90)
        light = await engine.create("root", "Chat")

        assert measured[0]["weight"] >= 1
        assert (await engine.waiting_for(light.id))["reason"] == "capacity"
