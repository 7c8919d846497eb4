import asyncio
import time
from datetime import UTC, datetime, timedelta

import pytest

from mission_es.workers.agents import outages
from mission_es.workers.agents.json_rpc import RequestError
from tests.support.agents import FakeAgent, note, submit
from tests.support.processes import until
from tests.support.watching import at_rest, events, first_event, root, waiting

FAILED = {"type": "systemError"}


@pytest.mark.parametrize(
    ("code", "message", "data", "kind"),
    [
        (-32000, "Authentication required", None, "login"),
        (-32603, "Internal error: invalid x-api-key", None, "login"),
        (-32603, "Internal error", {"details": "401 nope"}, "login"),
        (0, "Missing environment variable: `OPENAI_API_KEY`.", None, "login"),
        (-32603, "Internal error: Slow down", {"errorKind": "rate_limit"}, "rate-limit"),
        (-32603, "Rate limit reached for this API key", None, "rate-limit"),
        (0, "exceeded retry limit, last status: 429 Too Many Requests", None, "rate-limit"),
        (429, "You exceeded your current quota", None, "quota"),
        (-32003, "Come back later", None, "quota"),
        (-32603, "Your credit balance is too low", None, "quota"),
        (-32603, "API Error: 529 Overloaded", None, "server"),
        (-32603, "connect ECONNREFUSED 127.0.0.1:11434", None, "server"),
        (-32603, "prompt is too long: 201429 tokens > 200000", None, "bad-request"),
        (-32603, "TypeError at main.js:500:12", None, None),
        (-32603, "EDQUOT: disk quota exceeded, write", None, None),
    ],
)
def test_an_outage_is_told_from_other_errors(code, message, data, kind):
    trouble = outages.from_error(RequestError(code, message, data))
    assert (trouble and trouble.kind) == kind


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("Rate limit reached. Please try again in 1m30s.", 90),
        ("You've hit your usage limit. Try again in 4 days 3 hours 2 minutes.", 356_520),
        ("Your quota will reset after 2h and 5m", 7_500),
        ("Rate limit: try again in 20s or upgrade", 20),
    ],
)
def test_a_stated_wait_is_the_reset_time(text, seconds):
    assert outages.from_text(text).reset_at == pytest.approx(time.time() + seconds, abs=5)


async def test_retries_become_an_outage_only_when_they_go_on_without_an_answer(monkeypatch):
    monkeypatch.setattr(outages, "MAX_RETRYING_S", 0)
    retries = outages.Retries()
    retries.add("rate_limit (status 429)", wait_s=0)
    retries.clear()
    retries.add("rate_limit (status 429)", wait_s=0)
    assert not retries.final_error.done()

    await asyncio.sleep(0.01)
    retries.add("rate_limit (status 429)", wait_s=0)
    assert retries.final_error.result().kind == "rate-limit"


async def test_silence_after_a_retry_is_an_outage_unless_the_model_has_answered(monkeypatch):
    monkeypatch.setattr(outages, "MAX_SILENCE_S", 0)
    answered, silent = outages.Retries(), outages.Retries()
    for retries in (answered, silent):
        retries.add("rate_limit (status 429)", wait_s=0)
    answered.clear()
    assert (await silent.final_error).kind == "rate-limit"
    assert not answered.final_error.done()


async def test_a_refused_key_is_not_retried_for_long():
    retries = outages.Retries()
    for _ in range(outages.LOGIN_RETRIES):
        retries.add("authentication_failed (status 401)", wait_s=1)
    assert retries.final_error.result().kind == "login"


async def test_a_spent_quota_pauses_one_provider_until_its_reset_and_across_a_restart(
    make_engine, fake, tmp_path
):
    reset = (datetime.now(UTC) + timedelta(days=6)).replace(microsecond=0)
    quota = ("fail", -32003, "Weekly limit reached", {"resetsAt": reset.isoformat()})
    fake.on("Work", note("Half way."), quota)
    fake.on("Use tabs", submit("with tabs"))
    other = FakeAgent(tmp_path / "other")
    other.on("Work", submit("elsewhere"))
    agents = {"other": other.profile()}

    async with make_engine(agents=agents) as engine:
        paused = await engine.create("Limited", "Work")
        await waiting(engine, paused.id, "provider")
    async with make_engine(agents=agents) as engine:
        queued = await engine.create("Behind it", "Use tabs")
        assert (await (await engine.create("Free", "Work", agent="other")).wait()).status == "done"
        for mission in (paused, queued):  # whatever waits says what for, and until when
            reason = (await root(engine, mission.id))["waiting_for"]
            assert (reason["provider"], reason["kind"]) == ("fake", "quota")
            assert reason["detail"] == "Weekly limit reached"
            assert datetime.fromisoformat(reason["until"]) == reset
        assert len(fake.seen("initialize")) == 1
        await engine.adjust(paused.id, "Use tabs")
    async with make_engine(agents=agents, clock=lambda: time.time() + 7 * 86_400) as engine:
        assert (await engine.wait(paused.id)).result == "with tabs"
        assert (await engine.wait(queued.id)).status == "done"
        assert (await root(engine, paused.id))["failures"] == 0


@pytest.mark.slow
async def test_an_error_said_aloud_does_not_pass_for_a_recovery(make_engine, fake):
    fake.on("", ("say", "API Error: 529 Overloaded"), ("fail", -32603, "API Error: 529 Overloaded"))
    async with make_engine(cooldown=0.05) as engine:
        mission = await engine.create("Overloaded", "Work")

        async def strikes():
            return [outage["strikes"] for outage in (await engine.load())["outages"]] >= [2]

        await until(strikes)
        fake.on("", submit("at last"))
        assert (await mission.wait()).result == "at last"
        assert (await engine.load())["outages"] == []
        assert (await root(engine, mission.id))["failures"] == 0


async def test_a_failure_that_ends_its_turn_as_a_success_is_an_outage(engine, fake):
    failed = {"_meta": {"codex": {"threadStatus": {"type": "systemError"}}}}
    fake.on("Work", ("update", "session_info_update", failed), ("say", "last status: 429"))
    mission = await engine.create("Limited", "Work")
    assert (await waiting(engine, mission.id, "provider"))["kind"] == "rate-limit"


async def test_a_model_that_talks_of_rate_limits_is_no_outage(engine, fake):
    fake.on("Work", ("say", "I added a rate limit, which answers 429."))
    fake.on("round is still open", submit("added"))
    assert (await (await engine.create("Talk", "Work")).wait()).result == "added"


async def test_a_login_error_at_the_start_costs_no_failed_start(engine, fake):
    fake.refuse("session/new", -32000, "Authentication required")
    mission = await engine.create("Logged out", "Work")

    assert (await waiting(engine, mission.id, "provider"))["kind"] == "login"
    await at_rest(engine)
    assert [e["cause"] for e in await events(engine, mission.id, "reclaimed")] == ["provider"]


async def test_a_failed_turn_is_judged_by_its_error_and_not_by_the_models_words(engine, fake):
    remark = {"type": "text", "text": "After a 429 rate limit it should retry after 24 hours."}
    fake.on(
        "Work",
        ("update", "agent_message_chunk", {"content": remark, "messageId": "m1"}),
        ("update", "session_info_update", {"_meta": {"codex": {"threadStatus": FAILED}}}),
        ("say", "Codex ran out of room in the model's context window."),
    )
    mission = await engine.create("Full", "Work")
    taken_back = await first_event(engine, mission.id, "reclaimed")
    assert (taken_back["cause"], taken_back["remembered"]) == ("bad-request", False)
    assert (await engine.load())["outages"] == []


async def test_a_model_that_does_not_exist_fails_its_node_at_once(engine, fake):
    fake.on("Work", ("fail", 500, "models/gemini-9 is not found for API version v1beta"))
    outcome = await (await engine.create("Typo", "Work")).wait()
    assert outcome.status == "failed" and "does not offer: models/gemini-9" in outcome.result
    assert len(fake.prompts) == 1 and (await engine.load())["outages"] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("error", "told"),
    [
        (("fail", 402, "Credit balance is too low"), "has no credit or quota left"),
        (("fail", 503, "Down for maintenance, try again in 20 minutes"), "is out (server)"),
    ],
)
async def test_every_mission_behind_a_serious_outage_is_reported_once(
    make_engine, fake, error, told
):
    fake.on("Work", error)
    notices = []
    async with make_engine(listeners=[notices.append], max_concurrent=1) as engine:
        ids = [(await engine.create("Held up", "Work")).id for _ in range(2)]
        await until(lambda: sum(told in notice.text for notice in notices) == 2)
    async with make_engine() as engine:
        for id in ids:
            await waiting(engine, id, "provider")
            assert len(await events(engine, id, "outage-reported")) == 1


async def test_a_fallback_takes_over_with_the_notes_the_files_and_the_budget(
    make_engine, fake, tmp_path, project
):
    down = ("fail", 503, "Down, try again in 10 minutes")
    fake.on("Work", ("run", "echo half > work"), note("Half way."), ("cost", 1), down)
    spare = FakeAgent(tmp_path / "spare")
    spare.on("Half way.", ("run", "echo rest >> work"), ("cost", 2), submit("finished"))
    async with make_engine(agents={"spare": spare.profile()}, fallback=["spare"]) as engine:
        mission = await engine.create("Night", "Work")
        assert (await mission.wait()).result == "finished"
        await at_rest(engine)
        node = await root(engine, mission.id)
        assert (node["attempts"], node["failures"], node["cost"]) == (2, 0, 3)
        assert [outage["provider"] for outage in (await engine.load())["outages"]] == ["fake"]
    assert (project / "work").read_text() == "half\nrest\n"
    assert spare.seen("session/resume") == []


@pytest.mark.slow
async def test_with_its_fallback_out_too_a_node_waits_and_returns_to_its_own_agent(
    make_engine, fake, tmp_path
):
    fake.on("Work", ("fail", 503, "Down, try again in 10 minutes"))
    spare = FakeAgent(tmp_path / "spare")
    spare.on("Work", ("fail", 503, "Down, try again in 9 minutes"))
    settings = {"agents": {"spare": spare.profile()}, "fallback": ["spare"]}
    async with make_engine(**settings) as engine:
        mission = await engine.create("Night", "Work")

        async def both_are_out():
            return len((await engine.load())["outages"]) == 2

        await until(both_are_out)
        assert (await waiting(engine, mission.id, "provider"))["provider"] == "fake"
    fake.on("Work", submit("by its own agent"))
    async with make_engine(**settings, clock=lambda: time.time() + 3_600) as engine:
        assert (await engine.wait(mission.id)).result == "by its own agent"
    assert fake.seen("session/resume") == []


async def test_an_agents_own_backoff_is_not_the_providers_reset_time(engine, fake, monkeypatch):
    monkeypatch.setattr(outages, "MAX_RETRYING_S", 0.2)
    text = "[Retry 3/10] You exceeded your current quota.. Retrying in 0s..."
    thought = ("update", "agent_thought_chunk", {"content": {"type": "text", "text": text}})
    fake.on("Work", ("repeat", 0.1, *thought))
    mission = await engine.create("Night", "Work")
    outage = await waiting(engine, mission.id, "provider")
    assert (outage["kind"], outage["detail"]) == ("quota", "You exceeded your current quota.")
