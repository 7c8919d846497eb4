import json
import logging
import sys

import pytest

from mission_es.config import settings
from mission_es.server.observability.logs import LogFormatter
from mission_es.server.owner_api.keys import new_secret


def formatted(message, as_json, **changes):
    try:
        raise ValueError(message)
    except ValueError:
        record = logging.LogRecord("x", logging.ERROR, "", 0, "%s", (message,), sys.exc_info())
    record.fields = {"caller": message}
    return LogFormatter(settings.load(changes), as_json).format(record)


@pytest.mark.parametrize("as_json", [True, False])
def test_no_secret_is_logged(as_json, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "from-the-environment")
    secrets = [new_secret(), "from-the-environment", "hunter22", "profile-key", "signing-secret"]
    line = formatted(
        " ".join(secrets),
        as_json,
        database_url="postgresql://mission:hunter22@localhost/missions",
        agents={"own": {"command": "agent", "env": {"API_KEY": "profile-key"}}},
        webhook_secret="signing-secret",
    )
    assert "[secret]" in line and not any(secret in line for secret in secrets)


@pytest.mark.parametrize("as_json", [True, False])
def test_a_workers_text_drives_no_terminal_and_forges_no_line(as_json):
    first, *rest = formatted("a\x1b]0;b\x07\r\n\x9b\u202e\ud800c", as_json).split("\n")
    assert all(line.isprintable() for line in (first, *rest))
    assert all(line.startswith("    ") for line in rest) and not (as_json and rest)


def test_a_server_logs_json_that_says_who_changed_what(mission):
    token = mission("owners", "add", "alice").stdout.strip()
    server = mission.serve()
    mission.detach("a goal", "--command", "echo", "--server", server.url, MISSION_OWNER_TOKEN=token)
    server.terminate()
    assert server.wait() == 0
    text = server.log.read_text()
    records = [json.loads(line) for line in text.splitlines()[2:]]
    assert [(each["message"], each["caller"], each["status"]) for each in records] == [
        ("POST /v1/missions", "alice", 201)
    ]
    assert token not in text
