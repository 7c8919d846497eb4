"""A secret is found however it is spelled, and ordinary text stays as it is."""

import base64
import html
import json
import re
import shlex
from urllib.parse import quote, quote_plus

import pytest

from mission_es import Child, Engine, Refusal, Split
from mission_es.processes.masking import Secrets

SPELLINGS = [
    *(str, repr, ascii, json.dumps, quote, quote_plus, html.escape, shlex.quote),
    lambda text: json.dumps(text, ensure_ascii=False).replace("/", "\\/"),
    lambda text: repr(text.encode()),
    lambda text: json.dumps(json.dumps(repr(text))),
    lambda text: quote(quote(text, safe="")),
]


@pytest.mark.parametrize(
    "secret", ["Zq81mm\\x\"7'", "Zq81mm@!9/ +%", "\\\\é😀<&>\tZq81mm", "Zq81mm"]
)
@pytest.mark.parametrize("spelled", SPELLINGS)
def test_every_spelling_is_masked_and_refused(secret, spelled):
    secrets, text = Secrets({"DB_PASSWORD": secret}), f"before {spelled(secret)} after"
    masked = secrets.mask(text)
    assert "Zq81" not in masked and masked.startswith("before ") and masked.endswith(" after")
    with pytest.raises(Refusal, match="DB_PASSWORD"):
        secrets.require_absent("goal", text)


@pytest.mark.parametrize(
    ("url", "masked"),
    [
        ("https://tok_AAAA1111BBBB@git.example/x", "https://[secret]@git.example/x"),
        (
            "https://a.example/?n=123456&api_key=KEY123",
            "https://a.example/?n=123456&api_key=[secret]",
        ),
        ("https://a.example/?sig=abc%2B123", "https://a.example/?sig=[secret]"),
        ("ssh://deploy-user@git.example/x", None),
        ("postgresql://mission@db/x?sslkey=/etc/my.key&sslmode=require", None),
    ],
)
def test_the_credentials_in_a_url_are_secrets(url, masked):
    assert Secrets({"REMOTE": url}).mask(url) == (masked or url)


@pytest.mark.parametrize("user", ["a", "me", "you"])
def test_a_secret_in_base64_is_masked(user):
    login = base64.b64encode(f"{user}:s3cret-value".encode()).decode()
    masked = Secrets({"API_TOKEN": "s3cret-value"}).mask(f"Authorization: Basic {login}")
    assert re.fullmatch(r"Authorization: Basic \w{3,6}\[secret\]\w?=*", masked)


def test_a_plain_word_is_masked_only_where_it_stands_as_a_password():
    mask = Secrets({"POSTGRES_PASSWORD": "postgres", "TOKEN": "xkcdqzwvb"}).mask
    work = "Edit src/postgres.py; use postgresql:// and postgres. Key: postgres.py"
    assert mask(work) == work
    assert mask("postgres://postgres:postgres@db") == "postgres://postgres:[secret]@db"
    assert mask("PGPASSWORD=postgres {'password': 'postgres'} xkcdqzwvb") == (
        "PGPASSWORD=[secret] {'password': '[secret]'} [secret]"
    )


async def test_a_childs_unit_and_prerequisites_are_masked(monkeypatch):
    monkeypatch.setenv("API_TOKEN", token := "tok_Rr55Zz90")

    def worker(task):
        children = [Child(token, "d", unit=[f"u/{token}", "v"]), Child("b", "d", after=[token])]
        return "done" if task.children or task.depth > 1 else Split("why", children)

    async with Engine(worker=worker, memory_floor=0, max_failures=1) as engine:
        mission = await engine.create("t", "d")
        assert (await mission.wait()).status == "done"
        assert token.encode() not in await engine.export(mission.id)
        with pytest.raises(Refusal, match="API_TOKEN"):
            await engine.create("t", "d", unit=token)
