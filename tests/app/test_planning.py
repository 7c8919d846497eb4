"""The owner's plan, batches, approving a plan, changing settings, and the reviewer."""

import asyncio
import io
import itertools
import re

import pytest

from mission_es import Child, Engine, Refusal, Split
from mission_es.audit.export import incident
from mission_es.engine.worker import Worker
from mission_es.testing.generate import write_test
from tests.support.agents import FakeAgent, decompose, note, submit
from tests.support.cli import Mission

pytestmark = pytest.mark.usefixtures("repo")


async def until(engine, id, condition):
    while not condition(view := await engine.show(id)):
        await engine.watch(id, view["position"], 0.05)
        await asyncio.sleep(0.01)
    return view


async def assert_replays(engine, id, tmp_path):
    for redact in (False, True):
        (tmp_path / "export.jsonl").write_bytes(await engine.export(id, redact=redact))
        mission = Mission(tmp_path / "elsewhere", tmp_path)
        await asyncio.to_thread(mission, "replay", "export.jsonl", "--verify")


def planner(ran):
    async def work(task):
        ran.append(task.title)
        if task.depth == 1 and not any(child.status == "done" for child in task.children):
            name = "better" if task.corrections else "first"
            return Split("One part.", [Child(name, name)])
        return "done"

    return work


async def test_a_long_plan_runs_in_its_order_before_the_root(tmp_path):
    ran = []
    tasks = "".join(f"- [ ] item {n}\n" for n in range(9))
    plan = f"## Phase 1\n{tasks}- [x] old\n## Phase 2\n- [ ] last\n"

    async def work(task):
        ran.append(task.title)
        return "done"

    async with Engine(worker=work, capacity=4) as engine:
        mission = await engine.create("All", "All", plan=plan)
        await mission.wait()
        assert sorted(ran[:9]) == [f"item {n}" for n in range(9)]
        assert ran[9:] == ["Phase 1", "last", "Phase 2", "All"]
        await assert_replays(engine, mission.id, tmp_path)
        with pytest.raises(Refusal, match="max-nodes"):
            await engine.create("All", "All", plan=plan, max_nodes=5)


class Spender(Worker):
    async def run(self, claim):
        claim.used(10, 0, 1.0)
        return "done" if claim.held else None


async def test_a_batch_shares_one_budget_also_across_a_restart():
    async with Engine(worker=Spender(), capacity=1) as engine:
        first = await engine.create("x", "x", plan="- a\n- b\n- c\n- d", each=True, max_cost=1.5)
        ids = (await engine.show(first.id))["batch"]
        assert (
            "Its batch has cost $2.00"
            in (await until(engine, ids[3], lambda m: m["paused"]))["paused"]
        )
    async with Engine(worker=Spender(), capacity=1) as engine:
        with pytest.raises(Refusal, match=r"\$2\.00"):
            await engine.resume(ids[2])
        await engine.resume(ids[2], max_cost=5)
        assert (await engine.wait(ids[2])).status == "done"


async def test_no_child_starts_until_the_plan_is_approved(tmp_path):
    ran = []
    async with Engine(worker=planner(ran), answer_within=0) as engine:
        id = (await engine.create("Root", "Root", approve_plan=True)).id
        await until(engine, id, lambda m: m["pause_cause"] == "plan")
        with pytest.raises(Refusal, match="mission approve"):
            await engine.resume(id)
        await engine.cancel(id)
        assert (await engine.missions())[0]["state"] == "cancelled"
        await engine.retry(id)
        assert (await engine.why(id))["command"].startswith(f"mission approve {id} --plan ")
        await engine.adjust(id, "Do better.")
        await until(engine, id, lambda m: m["pause_cause"] == "plan")
        assert ran == ["Root", "Root"]

        await engine.approve(id)

        await engine.wait(id)
        assert ran[2:] == ["better", "Root"] and not (await engine.show(id))["caveats"]
        await assert_replays(engine, id, tmp_path)


async def test_an_approval_never_reaches_a_plan_that_replaced_the_one_that_was_read():
    numbers = itertools.count()

    async def work(task):
        return Split("Two steps.", [Child("Same", "Same"), Child(f"Step {next(numbers)}", "x")])

    async with Engine(worker=work) as engine:
        id = (await engine.create("Root", "Root", approve_plan=True)).id
        read = (await until(engine, id, lambda m: m["pause_cause"]))["nodes"][1]["id"]
        await engine.adjust(id, "Another way", via="mcp")
        mission = (await engine.find(id)).mission
        while not mission.plan_waits:
            await engine.runtime.until(mission, lambda now: now.plan_waits)

        for named, cause in [(read, "no longer waits"), (None, "may not have seen")]:
            with pytest.raises(Refusal, match=cause) as refused:
                await engine.approve(id, plan=named)
        assert mission.plan_waits

        await engine.approve(id, plan=re.search("--plan (\\w+)", str(refused.value))[1])
        assert not mission.plan_unapproved


async def test_a_correction_sends_back_only_the_plan_that_it_names():
    async def work(task):
        if task.depth > 1:
            await asyncio.Event().wait()
        return Split("One step.", [Child(f"Step {task.attempt}", "x")])

    async with Engine(worker=work) as engine:

        async def assert_refused(named, cause):
            with pytest.raises(Refusal, match=cause) as refused:
                await engine.adjust(id, "Too late", plan=named)
            assert refused.value.code == "plan-changed"
            assert "Too late" not in str(await engine.events(id))

        id = (await engine.create("Root", "Root", approve_plan=True)).id
        first = (await until(engine, id, lambda m: m["plan"]))["plan"]
        await assert_refused("none", "A plan now waits")

        await engine.adjust(id, "Another way", plan=first)
        second = (await until(engine, id, lambda m: m["plan"] not in (None, first)))["plan"]
        await assert_refused(first, "no longer waits")

        await engine.approve(id, plan=second)
        await assert_refused(second, "no longer waits")
        await engine.adjust(id, "Carefully", plan="none")
        with pytest.raises(Refusal, match="not the node's latest"):
            await engine.cancel(id, below=True, plan=first)
        assert not (await engine.find(second)).terminal
        await engine.adjust(id, "Once more", replan=True, plan=second)
        assert (await engine.find(second)).cancelled


async def test_a_root_cannot_skip_the_plan():
    async with Engine(worker=lambda task: "done", max_failures=1) as engine:
        outcome = await (await engine.create("Root", "Root", approve_plan=True)).wait()
    assert outcome.status == "failed" and "approve a plan first" in outcome.result


async def test_a_new_check_replaces_the_one_that_is_running(tmp_path):
    async with Engine() as engine:
        id = (await engine.create("x", "x", command="echo ok", check="sleep 600")).id
        await until(engine, id, lambda m: m["nodes"][0]["attempts"] == 2)
        for wrong, cause in [
            ({"model": "big"}, "is for agents"),
            ({"settings": {"setup": "make"}}, "is fixed"),
            ({"settings": {"max_depht": 2}}, "did you mean max_depth"),
            ({"settings": {"max_cost": 2}}, "reports no cost"),
            ({}, "Name a setting"),
        ]:
            with pytest.raises(Refusal, match=cause):
                await engine.configure(id, **wrong)

        await engine.configure(id, check="true", settings={"stale_after": "2h"})

        assert (await engine.wait(id)).result == "ok"
        [event] = [each for each in await engine.events(id) if each["type"] == "reconfigured"]
        assert event["limits"]["stale_after_ms"] == 7_200_000
        assert "settings were changed" in str((await engine.why(id))["meanwhile"])
        await assert_replays(engine, id, tmp_path)


async def test_another_agent_takes_over_with_the_new_permissions(tmp_path):
    silent, other = FakeAgent(tmp_path / "silent"), FakeAgent(tmp_path / "other")
    silent.on("You are the worker", ("hang",))
    other.on("You are the worker", submit("by the other"))
    async with Engine(agents={"silent": silent.profile(), "other": other.profile()}) as engine:
        id = (await engine.create("x", "x", agent="silent")).id
        await until(engine, id, lambda _: silent.prompts)
        with pytest.raises(Refusal, match="no agent"):
            await engine.configure(id, agent="nobody")

        await engine.configure(id, agent="other", permissions="all")

        assert (await engine.wait(id)).result == "by the other"
        assert not (await engine.show(id))["sandbox"] and not other.seen("session/resume")


@pytest.mark.slow_after_first
@pytest.mark.parametrize("mended", [True, False])
async def test_a_reviewer_sends_work_back_a_bounded_number_of_times(repo, tmp_path, mended):
    reviewer = FakeAgent(tmp_path / "reviewer")
    reviewer.on("You are the reviewer", submit("Fine, I think"), submit("CHANGES: b is wrong"))
    reviewer.on("> +right", submit("ACCEPT"))
    second_try = "right" if mended else "still wrong"
    work = f"if grep -q 'b is wrong'; then echo {second_try} > b; else echo wrong > b; fi; echo ok"
    async with Engine(agents={"critic": reviewer.profile()}) as engine:
        options = {"command": work, "reviewer": "critic", "max_reviews": 2, "check": "true"}
        mission = await engine.create("Write b", "Write b well", **options)

        assert (await mission.wait()).result == "ok"

        view = await engine.show(mission.id)
        assert view["review"]["verdict"] == ("accepted" if mended else "disputed")
        assert view["caveats"] == ([] if mended else ["a disputed review"])
        assert len(reviewer.prompts) == 2 and "Write b well" in reviewer.prompts[0]
        assert repo.read(view["branch"], "b") == second_try
        assert "Review 2" in (await engine.why(mission.id))["summary"]
        write_test(incident.read(io.BytesIO(await engine.export(mission.id))), tmp_path / "t.py")
        assert 'pytest.fail("No reviewer runs here' in (tmp_path / "t.py").read_text()
        await assert_replays(engine, mission.id, tmp_path)


@pytest.mark.slow
async def test_a_check_that_is_set_during_the_review_is_run(repo, tmp_path):
    reviewer = FakeAgent(tmp_path / "reviewer")
    reviewer.on("You are the reviewer", submit("ACCEPT"))
    work = "if grep -q 'c is missing'; then touch c; fi; touch b; echo ok"
    async with Engine(agents={"critic": reviewer.profile()}) as engine:
        mission = await engine.create("Work", "Work", command=work, reviewer="critic", check="true")
        await until(engine, mission.id, lambda m: m["node_count"] == 2)
        await engine.configure(mission.id, check="test -e c || ! echo c is $(echo missing)")

        assert (await mission.wait()).status == "done"
        assert "c" in repo.files(f"mission/{mission.id}")


@pytest.mark.slow_after_first
@pytest.mark.parametrize(("reviews", "verdict"), [(3, "accepted"), (1, "missing")])
async def test_a_correction_during_the_review_reaches_the_root(repo, tmp_path, reviews, verdict):
    reviewer = FakeAgent(tmp_path / "reviewer")
    reviewer.on("You are the reviewer", submit("ACCEPT"))
    work = "if grep -q 'Add c too'; then touch c; fi; touch b; echo ok"
    async with Engine(agents={"critic": reviewer.profile()}) as engine:
        mission = await engine.create(
            "Work", "Work", command=work, reviewer="critic", max_reviews=reviews
        )
        await until(engine, mission.id, lambda m: m["node_count"] == 2)
        await engine.adjust(mission.id, "Add c too")

        assert (await mission.wait()).status == "done"
        assert "c" in repo.files(f"mission/{mission.id}")
        review = (await engine.show(mission.id))["review"]
        assert (review["verdict"], review["rounds"]) == (verdict, min(reviews, 2))


async def test_what_the_root_writes_before_approval_is_set_aside(repo):
    split = """echo '{"children": [{"title": "Part", "description": "Part"}]}'"""
    work = f"""
    if grep -q '^## Your node: Part'; then ls > seen; echo ok
    elif [ -e seen ]; then touch late; echo ok
    else touch early; git add .; git commit -qm Early; echo x > a; mission task note n
        {split} | mission task decompose -
    fi"""
    async with Engine() as engine:
        mission = await engine.create("Root", "Root", command=work, approve_plan=True)
        await until(engine, mission.id, lambda m: m["pause_cause"] == "plan")
        await engine.approve(mission.id)
        assert (await mission.wait()).status == "done"

    branch = f"mission/{mission.id}"
    assert repo.files(branch) == {"a", "seen", "late"} and not repo.git(
        "diff", "main", branch, "--", "a"
    )
    assert "early" not in repo.read(branch, "seen") and not repo.git("status", "--short")
    assert "early" in repo.files(
        repo.git("for-each-ref", "--format=%(refname)", "refs/missions/*/kept/**")
    )


async def test_an_agent_only_reads_until_its_plan_is_approved(tmp_path):
    agent = FakeAgent(tmp_path / "agent")
    agent.on("approve a plan", note("One part."), decompose({"title": "a", "description": "a"}))
    agent.on("Your node: a", ("hang",))
    # Its script and its records are outside the project, so it runs unconfined.
    async with Engine(agents={"fake": agent.profile()}, sandbox=False) as engine:
        id = (await engine.create("Root", "Root", agent="fake", approve_plan=True)).id
        await until(engine, id, lambda m: m["pause_cause"] == "plan")
        nodes = (await engine.find(id)).mission.nodes.values()
        assert {node.worker.permissions for node in nodes} == {"read-only"}
        await engine.approve(id)
        assert {node.worker.permissions for node in nodes} == {"edit"}


async def test_an_agent_that_follows_up_a_command_is_confined(tmp_path):
    agent = FakeAgent(tmp_path / "agent")
    async with Engine(agents={"fake": agent.profile()}) as engine:
        await (first := await engine.create("x", "x", command="echo ok", in_place=False)).wait()
        second = await engine.create("y", "y", agent="fake", start_from=first.id)
        assert (await engine.show(second.id))["sandbox"]
