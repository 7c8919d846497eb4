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
        (
            "jdbc:spark://db:443/x;token=dapi12ab;ssl=1",
            "jdbc:spark://db:443/x;token=[secret];ssl=1",
        ),
        ("https://a.example/?code=Zq81mmAb34cdEf%3D%3D", "https://a.example/?code=[secret]"),
        ("https://a.example/?code=summer-sale", None),
        ("https://a.example/?api_key=Zq8;1mmAb34", "https://a.example/?api_key=[secret]"),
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


@pytest.mark.parametrize(
    "encode", [base64.encodebytes, base64.urlsafe_b64encode, lambda data: data.hex().encode()]
)
def test_a_long_secret_is_masked_in_wrapped_base64_and_in_hex(encode):
    secret = "sk-" + "Zq81?>~mm" * 12
    masked = Secrets({"API_KEY": secret}).mask(encode(secret.encode()).decode())
    assert re.fullmatch(r"\[secret\]\w?=*\n?", masked)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("API_TOKEN", " {} "),
        ("API_KEYS", "first1234567890,{}"),
        ("AUTH_HEADER", "Bearer {}"),
        ("SERVICE_JWT", "{}"),
        ("GITHUB_TOKEN_CI", "{}"),
        ("DB_PW", "{}"),
        ("DSN", "root:{}@tcp(db:3306)/app"),
        ("DB", "Server=db;User Id=sa;Password={};Encrypt=true"),
        ("STORAGE", "AccountName=shop;AccountKey={};EndpointSuffix=example.net"),
        ("OTEL_EXPORTER_OTLP_HEADERS", "team=a,Authorization=Bearer%20{}"),
        ("ALERTS", "https://hooks.slack.com/services/T01/B02/{}"),
        ("GOOGLE_CREDENTIALS", r'{{"type":"service_account","private_key":"BEGIN\n{}\nEND"}}'),
        ("DOCKER_AUTH_CONFIG", '{{"auths": {{"registry.example": {{"auth": "{}"}}}}}}'),
    ],
)
def test_a_secret_that_is_part_of_a_variable_is_masked_on_its_own(name, value):
    mask = Secrets({name: value.format("Zq81mmAb34cdEf56gh")}).mask
    assert mask("service_account: Zq81mmAb34cdEf56gh.") == "service_account: [secret]."


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DB_PASSWORD", "my_app"),
        ("DB_PASSWORD", "shop-dev"),
        ("MYSQL_ROOT_PASSWORD", "123456"),
        ("SORT_KEY", "created_at_2"),
        ("SECRETS_REGION", "us-east-1"),
        ("TLS_KEY", "certs/server.key"),
        ("SSH_KEY", "/Users/me/.ssh/id_ed25519"),
        ("S3_KEY_PREFIX", "reports-2027-january"),
        ("JWT_SECRET_ALGORITHM", "argon2id"),
        ("DB_SECRET_NAME", "prod/db1"),
        ("CREDENTIALS_DIRECTORY", "/run/credentials/shop"),
    ],
)
def test_what_the_work_may_well_name_is_neither_masked_nor_refused(name, value):
    secrets = Secrets({name: value, "DB_USER": "my_app", "PWD": "/srv/shop-dev"})
    work = f"Edit src/{value}/a.py, and use {value} there."
    secrets.require_absent("goal", work)
    assert secrets.mask(work) == work
    is_password = name.endswith(("PASSWORD", "TLS_KEY", "SSH_KEY"))
    assert is_password == (secrets.mask(f"password={value}") == "password=[secret]")


@pytest.mark.parametrize(
    ("url", "masked"),
    [
        ("postgres://me:Zq81/mmAb@db/x", "postgres://me:[secret]@db/x"),
        ("redis://a:6379,redis://:Zq81mm@b", "redis://a:6379,redis://:[secret]@b"),
        ("https://tok_ABCDEFGHIJ@git.example/x", "https://[secret]@git.example/x"),
        ("https://cdn.example:8443/lib@1.2.3/a.js", "https://cdn.example:8443/lib@1.2.3/a.js"),
    ],
)
def test_only_the_login_of_a_url_is_masked(url, masked):
    assert Secrets({"REMOTE": url}).mask(url) == masked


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


def test_two_words_that_name_nothing_else_are_a_secret_anywhere():
    url = "postgresql://shop:{0}@db/{1}"
    assert Secrets({"DB": url.format("blue-horse", "shop")}).mask("blue-horse") == "[secret]"
    assert Secrets({"DB": url.format("my_app", "my_app")}).mask("my_app") == "my_app"
