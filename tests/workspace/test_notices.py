import base64
import hmac
import logging
import subprocess
import sys

import pytest

from mission_es import Engine, Refusal
from mission_es.notify import chat_webhooks
from tests.support.agents import submit
from tests.support.processes import until
from tests.support.watching import events
from tests.workspace.plays import finished, play


def is_signed(delivery, key):
    headers = delivery.headers
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + delivery.body
    digest = base64.b64encode(hmac.digest(key, signed, "sha256")).decode()
    return headers["webhook-signature"] == f"v1,{digest}"


async def test_a_webhook_is_signed_with_a_private_secret_that_is_made_for_it(
    receiver, mission_home
):
    async with Engine() as engine:
        outcome = await finished(engine, "echo all well", notify=[receiver.url("/hook")])
        [delivery] = await until(lambda: receiver.got("/hook"))

    kept = mission_home / "webhook-secret"
    assert is_signed(delivery, base64.b64decode(kept.read_text().removeprefix("whsec_")))
    assert kept.stat().st_mode & 0o077 == 0
    assert delivery.json["type"] == "mission.ended"
    assert delivery.json["data"]["mission"] == outcome.id
    assert "all well" in delivery.json["data"]["text"]


async def test_each_mission_tells_its_own_urls(receiver):
    async with Engine(webhook_secret="plain words") as engine:
        await finished(engine, "echo quiet")
        one = await finished(engine, "echo one", notify=[receiver.url("/one")])
        two = await finished(engine, "echo two", notify=[receiver.url("/two", "json")])
        await until(lambda: len(receiver.deliveries) == 2)

    [webhook], [apprise] = receiver.got("/one"), receiver.got("/two")
    assert webhook.json["data"]["mission"] == one.id and is_signed(webhook, b"plain words")
    assert (apprise.json["title"], apprise.json["type"]) == (f"Mission {two.id} is done", "success")


async def test_trouble_questions_pauses_and_logins_are_told(empty, receiver, fake):
    fake.on("Do it", submit("never"))
    fake.refuse("session/new", -32000, "Authentication required")
    async with Engine(notify=[receiver.url("/")], capacity=4, troubled_failures=1) as engine:
        await engine.create("root", "Do it", command=play(root=["false", "sleep 100"]))
        await engine.create("root", "Do it", command="mission task ask Tabs? --assume yes")
        await engine.create("root", "Do it", command="sleep 100", deadline=0.2)
        await engine.create("root", "Do it", agent="fake", agents={"fake": fake.profile()})
        await until(lambda: len(receiver.deliveries) == 4)

    kinds = {delivery.json["type"].removeprefix("mission.") for delivery in receiver.deliveries}
    assert kinds == {"troubled", "question", "paused", "login"}


@pytest.mark.slow_after_first
async def test_a_dead_receiver_repeats_nothing_to_the_others_and_no_url_is_logged(
    receiver, caplog, database_url
):
    caplog.set_level(logging.DEBUG)
    receiver.down = {"/s3cret-hook", "/s3cret-service"}
    urls = [receiver.url("/s3cret-up"), receiver.url("/s3cret-hook")]
    urls.append(receiver.url("/s3cret-service", "json"))
    async with Engine(database_url) as engine:
        outcome = await finished(engine, "echo ok", notify=urls)
        await until(lambda: all(receiver.got(path, 503) for path in receiver.down))
    receiver.down = set()
    async with Engine(database_url) as engine:
        await until(lambda: events(engine, outcome.id, "notified"))
        log = await engine.events(outcome.id)

    assert [len(receiver.got(f"/s3cret-{name}")) for name in ("up", "hook", "service")] == [1, 1, 1]
    assert "status 503" in caplog.text and "s3cret" not in caplog.text + str(log)


@pytest.mark.parametrize("url", ["s3cret", "http://", "nosuch://s3cret", "http://s3cret:99999/"])
async def test_a_bad_url_is_refused_without_being_repeated(url, caplog):
    async with Engine() as engine:
        with pytest.raises(Refusal, match="URL number 1") as refused:
            await engine.create("root", "Do it", command="true", notify=[url])
        assert await engine.missions() == []

    assert "s3cret" not in str(refused.value) + caplog.text


def test_a_mission_without_urls_loads_no_notifier():
    program = """
import asyncio, sys
from mission_es import Engine

async def main():
    async with Engine(worker=lambda task: "ok") as engine:
        await (await engine.create("a", "b")).wait()

asyncio.run(main())
print({"apprise", "httpx2", "mission_es.notify.url_sender"} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_slack_and_discord_get_their_own_form_and_nobody_is_mentioned():
    text = "<!channel> @everyone"
    assert chat_webhooks.payload("https://hooks.slack.com/services/T1/B2/c3", text) == {
        "text": "&lt;!channel&gt; @everyone"
    }
    assert chat_webhooks.payload("https://discord.com/api/webhooks/1/a?wait=true", text * 200) == {
        "content": text * 100,
        "allowed_mentions": {"parse": []},
    }
    assert chat_webhooks.payload("https://not-discord.com/api/webhooks/1/a", text) is None


async def test_a_chat_service_is_sent_its_own_form(receiver, monkeypatch):
    monkeypatch.setattr(chat_webhooks, "_SLACK_HOSTS", ("127.0.0.1",))
    async with Engine(worker=lambda task: "all well", notify=[receiver.url("/")]) as engine:
        await engine.create("root", "Do it")
        [delivery] = await until(lambda: receiver.got("/"))
    assert list(delivery.json) == ["text"] and delivery.json["text"].endswith("all well")


async def test_a_notice_whose_url_was_cleaned_away_is_not_logged_as_delivered(repo, receiver):
    receiver.down = {"/"}
    async with Engine() as engine:
        options = {"command": "echo ok", "in_place": False, "notify": [receiver.url("/")]}
        id = (await engine.create("root", "Do it", **options)).id
        await engine.wait(id)
        await engine.clean(id)
    async with Engine() as engine:
        await until(lambda: engine.runtime.idle)
        assert (await engine.events(id))[-1]["type"] == "undelivered"
