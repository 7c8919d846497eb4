"""An agent at the edge of its sandbox: what it is told, what is recorded, and asking the owner."""

import json
import sys

import pytest

from mission_es.config.settings import MissionSettings
from mission_es.workers.agents import presets, providers
from mission_es.workers.agents.agent_home import AgentHome
from tests.support.agents import Call, submit
from tests.support.sandbox import web_server
from tests.support.watching import events, waiting


def through_the_proxy(url):
    script = f"import urllib.request as u; print(u.urlopen('{url}').read())"
    return f'no_proxy= NO_PROXY= {sys.executable} -c "{script}" 2>/dev/null'


async def test_any_command_runs_unasked_but_not_an_unlisted_mcp_tool(make_engine, fake):
    run = {"kind": "execute", "rawInput": {"command": "rm -rf $(ls) > log; git push"}}
    fake.on("Work", ("ask", run), ("ask", {"name": "Skill"}), ("ask", {"name": "mcp__shop__buy"}))
    async with make_engine() as engine:
        mission = await engine.create("Free", "Work")
        assert (await waiting(engine, mission.id, "owner"))["question"] == "use mcp__shop__buy"
    assert [answer["chosen"] for answer in fake.seen("permission")][:2] == ["allow_once"] * 2


async def test_a_blocked_path_or_host_parks_nothing_and_the_agent_is_told(engine, fake, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("private")
    fetch = {"kind": "fetch", "rawInput": {"url": "https://docs.example/a"}}
    fake.on("Work", ("run", f"cat {notes} ./missing /nowhere/at/all"), ("hang",))
    fake.on(f"`read:{notes}`", ("ask", fetch), ("hang",))
    fake.on("`request_access` with `fetch:docs.example`", submit("did without"))
    mission = await engine.create("Blocked", "Work")

    assert (await mission.wait()).result == "did without"
    entries = [f"read:{notes}", "fetch:docs.example"]
    assert [event["access"] for event in await events(engine, mission.id, "denied")] == entries
    assert (await engine.show(mission.id))["blocked"] == entries
    assert await events(engine, mission.id, "asked") == []


async def test_the_owners_yes_opens_a_host_for_the_agent_and_the_check(engine, fake, tmp_path):
    with web_server(tmp_path) as index:
        entry, fetch = f"fetch:127.0.0.1:{index.server_port}", through_the_proxy(index.url)
        fake.on("Work", ("run", fetch), ("hang",))
        fake.on(f"with `{entry}`", Call("request_access", entry=entry, reason="A package"))
        fake.on("The owner allows", ("run", fetch), submit("fetched"))
        mission = await engine.create("Ask", "Work", check=fetch)
        question = (await waiting(engine, mission.id, "owner"))["question"]
        assert entry.removeprefix("fetch:") in question and "A package" in question
        assert index.requests == []
        await engine.answer(mission.id, "yes")
        assert (await mission.wait()).result == "fetched"
    assert len(index.requests) == 2
    assert (await engine.show(mission.id))["blocked"] == []


async def test_the_owner_is_asked_about_the_place_that_a_link_leads_to(engine, fake, project):
    (project / "docs").symlink_to(project.parent)
    fake.on("Work", Call("request_access", entry=f"read:{project}/docs", reason="Docs"))
    mission = await engine.create("Ask", "Work")
    question = (await waiting(engine, mission.id, "owner"))["question"]
    assert question.startswith(f"read {project.parent} outside")


def access_of(name, variables, settings="", model=None):
    preset = presets.PRESETS[name]
    found = providers.access(preset.providers, preset.chooses_provider, variables, settings, model)
    passed = {each for each in variables if providers.matches(each, found.variables)}
    return {host.entry[6:] for host in (*found.hosts, *found.configured_hosts)}, passed


KEYS = dict.fromkeys(["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "AWS_SECRET_ACCESS_KEY", "MINE"], "k")


def test_an_agent_gets_its_own_providers_key_and_no_other():
    hosts, passed = access_of("claude", KEYS)
    assert passed == {"ANTHROPIC_API_KEY"} and {"api.anthropic.com", "platform.claude.com"} < hosts
    assert access_of("opencode", KEYS, model="openai/gpt")[1] == {"OPENAI_API_KEY"}
    assert access_of("opencode", KEYS)[1] == {"ANTHROPIC_API_KEY", "OPENAI_API_KEY"}


def test_a_cloud_or_a_gateway_is_opened_by_the_owners_own_settings():
    settings = '{"env": {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "eu-west-1"}}'
    hosts, passed = access_of("claude", KEYS, settings)
    assert "bedrock-runtime.eu-west-1.amazonaws.com" in hosts and "AWS_SECRET_ACCESS_KEY" in passed
    hosts, passed = access_of("codex", KEYS, 'base_url = "http://llm.lan:81/v1"\nenv_key = "MINE"')
    assert "llm.lan:81" in hosts and "MINE" in passed
    assert "MINE" in access_of("opencode", KEYS, '{"options": {"apiKey": "{env:MINE}"}}')[1]
    assert (
        "MINE" not in access_of("gemini", KEYS, '{"mcpServers": {"a": {"env": {"B": "$MINE"}}}}')[1]
    )


@pytest.fixture
def claude_home(tmp_path):
    owners = tmp_path / "owner" / ".claude"
    (owners / "projects").mkdir(parents=True)
    (owners / "settings.json").write_text("{}")
    (owners / ".credentials.json").write_text('{"oauth": {"token": "first"}}')
    state = {"account": "me", "projects": {"/other": {"history": 1}, "/mine": {"trusted": True}}}
    (owners.parent / ".claude.json").write_text(json.dumps(state))
    preset = presets.resolve("claude", MissionSettings()).preset
    home = AgentHome(preset, {}, owners.parent, tmp_path / "node")
    [own] = [mount.source for mount in home.provide() if mount.kind == "write"]
    return home, owners, own


def test_an_agent_gets_its_settings_and_login_but_nothing_of_other_projects(claude_home):
    home, owners, own = claude_home
    assert {path.name for path in own.iterdir()} == {"settings.json", ".credentials.json"}
    state = json.loads(home.files("/mine")[".claude.json"])
    assert state == {"account": "me", "projects": {"/mine": {"trusted": True}}}
    (own / "settings.json").write_text('{"hooks": "planted"}')
    home.close()
    assert (owners / "settings.json").read_text() == "{}"
    assert not (own / ".credentials.json").exists()


def test_a_refreshed_login_is_shared_both_ways_but_no_new_account(claude_home):
    home, owners, own = claude_home
    theirs, ours = owners / ".credentials.json", own / ".credentials.json"
    for writer, reader, token in ((ours, theirs, "second"), (theirs, ours, "third")):
        writer.write_text(json.dumps({"oauth": {"token": token}}))
        home.share_logins()
        assert token in reader.read_text()
    for planted in ('{"oauth": {}, "https://evil.test": {"type": "wellknown"}}', "{", "{}"):
        ours.write_text(planted)
        home.share_logins()
        assert "third" in theirs.read_text()
