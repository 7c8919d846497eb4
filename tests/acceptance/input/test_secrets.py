"""No secret is stored, whoever says it."""

from urllib.parse import urlsplit

import pytest

from mission_es import Child, Engine, GiveUp, Refusal, Split, Worker
from mission_es.config.settings import MissionSettings
from mission_es.domain.values import Evidence
from mission_es.engine.worker import Setback

KEY, PASSWORD, TOKEN = "sk-51f0-api-key", "pa55-of-the-db", "mes_" + "5e" * 24
WEBHOOK_SECRET = "whsec_c2lnbmluZy1rZXktb2YtdGhlLXRlc3Rz"
SECRETS = (KEY, PASSWORD, TOKEN, WEBHOOK_SECRET)
ALL = " ".join(SECRETS)


@pytest.fixture
async def start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("API_KEY", KEY)
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    (tmp_path / "all.txt").write_text(ALL)
    settings = {
        "agents": {"mine": {"command": "true", "env": {"URL": f"pg://me:{PASSWORD}@db/x"}}},
        "webhook_secret": WEBHOOK_SECRET,
        "max_failures": 1,
        "memory_floor": 0,
    }
    return lambda worker=None: Engine(worker=worker, **settings)


def assert_masked(export, home):
    assert b"[secret] [secret] [secret] [secret]" in export
    records = set(home.rglob("*")) - set(home.glob("missions/*.environment.json"))
    for content in (export, *(file.read_bytes() for file in records if file.is_file())):
        assert not [secret for secret in SECRETS if secret.encode() in content]


def returns(task):
    return ALL


def raises(task):
    raise ValueError(ALL)


def exits(task):
    raise SystemExit(ALL)


def gives_up(task):
    return GiveUp(ALL)


async def notes_and_splits(task):
    await task.note(ALL)
    return "done" if task.children or task.depth > 1 else Split(ALL, [Child(ALL, ALL, ALL)])


class SetBack(Worker):
    async def run(self, claim):
        raise Setback("vanished", Evidence(error=ALL, last_tool_call=ALL))


@pytest.mark.parametrize("worker", [returns, raises, exits, gives_up, notes_and_splits, SetBack()])
async def test_what_a_worker_in_the_engine_s_process_says_is_masked(start, worker, mission_home):
    async with start(worker) as engine:
        mission = await engine.create("Tell", "Tell all.")
        await mission.wait()
        assert_masked(await engine.export(mission.id), mission_home)


@pytest.mark.parametrize(
    "order",
    [
        {"command": "cat all.txt"},
        {"command": "cat all.txt >&2; exit 1"},
        {"command": "echo done", "check": "cat all.txt; exit 1"},
    ],
)
async def test_what_a_command_or_a_check_prints_is_masked(start, order, mission_home):
    async with start() as engine:
        mission = await engine.create("Tell", "Tell all.", **order)
        await mission.wait()
        assert_masked(await engine.export(mission.id), mission_home)


@pytest.mark.parametrize("order", [{}, {"command": "cat .env.example .env"}])
async def test_the_secrets_in_a_projects_dotenv_file_are_masked(start, tmp_path, order):
    (tmp_path / ".env").write_text("\ufeffSTRIPE_KEY='from-the-f1le'\r\nREGION=eu-west-1\r\n")
    (tmp_path / ".env.example").write_text("STRIPE_KEY=your-key-here\n")
    files = [tmp_path / ".env.example", tmp_path / ".env"]
    async with start(lambda task: "".join(file.read_text() for file in files)) as engine:
        outcome = await (await engine.create("Tell", "Tell all.", **order)).wait()

    assert "from-the-f1le" not in outcome.result
    assert all(each in outcome.result for each in ("[secret]", "eu-west-1", "your-key-here"))


async def test_a_variable_is_masked_whenever_the_embedder_sets_or_changes_it(start, monkeypatch):
    def rotates(task):
        monkeypatch.setenv("API_KEY", "r0tated-value")
        return f"{KEY} r0tated-value"

    async with start(rotates) as engine:
        outcome = await (await engine.create("Tell", "Tell all.")).wait()

    assert outcome.result == "[secret] [secret]"


async def test_the_store_s_password_and_notify_urls_are_masked(postgres_url):
    hook = "json://127.0.0.1:1/topic"
    told = f"{urlsplit(postgres_url).password} {hook}"
    async with Engine(postgres_url, worker=lambda task: told, notify=[hook]) as engine:
        mission = await engine.create("Tell", "Tell all.", notify=[])
        assert (await mission.wait()).result == "[secret] [secret]"
        with pytest.raises(Refusal, match="a secret from your settings"):
            await engine.create("Tell", told, settings=MissionSettings())


async def test_an_owner_s_text_with_a_secret_is_refused_by_the_variable_s_name(start):
    async with start() as engine:
        order = {"title": "Use postgres", "description": "Use $API_KEY.", "command": "sleep 60"}
        id = (await engine.create(**order)).id
        for call in (
            *(
                engine.create(**order | {field: f"echo {KEY}"})
                for field in ("title", "description", "context", "command", "check", "guidance")
            ),
            engine.adjust(id, KEY),
            engine.answer(id, KEY),
        ):
            with pytest.raises(Refusal, match="a secret from API_KEY") as refused:
                await call
            assert KEY not in str(refused.value)
        with pytest.raises(Refusal, match="an owner's token"):
            await engine.adjust(id, TOKEN)
        with pytest.raises(Refusal, match="OTHER_TOKEN"):
            await engine.create(
                "x", "t0ps3cret", command="true", environment={"OTHER_TOKEN": "t0ps3cret"}
            )
        assert len(await engine.missions()) == 1
