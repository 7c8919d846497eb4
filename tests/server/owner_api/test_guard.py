import asyncio
import json

import pytest

from mission_es.server.owner_api import guard


async def head_only(server, token, length):
    """Announce a body and never send it."""
    reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
    writer.write(
        f"POST /v1/missions HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
        f"Content-Length: {length}\r\n\r\n".encode()
    )
    return reader, writer


async def status_of(reader, writer):
    line = await asyncio.wait_for(reader.readline(), 30)
    writer.close()
    return int(line.split()[1])


async def test_a_name_that_is_not_the_servers_is_refused_even_with_a_token(server, alice):
    for host, status in (
        ("rebound.example", 403),
        (f"localhost.rebound.example:{server.port}", 403),
        ("127.0.0.1.rebound.example", 403),
        (f"localhost:{server.port}", 200),
        (f"[::1]:{server.port}", 200),
    ):
        for path in ("/v1/me", "/healthz"):
            assert (await alice.get(path, headers={"Host": host})).status_code == status, host


async def test_pages_of_other_origins_are_refused(server, alice):
    for origin in ("https://other.example", "null", f"http://127.0.0.1:{server.port + 1}"):
        for method in ("GET", "OPTIONS"):
            answer = await alice.request(method, "/v1/me", headers={"Origin": origin})
            assert answer.status_code == 403
            assert "access-control-allow-origin" not in answer.headers
    assert (await alice.get("/v1/me", headers={"Origin": server.url})).status_code == 200


async def test_every_answer_has_the_content_policy(server):
    for path in ("/", "/healthz", "/v1/me", "/nowhere"):
        headers = (await server.caller().get(path)).headers
        policy = headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
        assert headers["x-content-type-options"] == "nosniff"


async def test_no_body_is_awaited_before_the_token_and_the_size_are_checked(server, alice):
    assert await status_of(*await head_only(server, "unknown", 100)) == 401
    assert await status_of(*await head_only(server, alice.token, guard.MAX_JSON_BYTES + 1)) == 413


async def test_a_token_that_is_revoked_while_its_body_arrives_starts_nothing(server, alice):
    body = json.dumps({"title": "t", "description": "d", "command": "echo"}).encode()
    reader, writer = await head_only(server, alice.token, len(body))
    await alice.get("/v1/me")
    server.keys.revoke(alice.key)
    writer.write(body)
    assert await status_of(reader, writer) == 401


async def test_a_body_of_unstated_length_is_cut_off_at_the_limit(alice):
    async def pieces():
        for _ in range(17):
            yield b" " * 1024**2

    assert (await alice.post("/v1/missions", content=pieces())).status_code == 413


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"[" * 1_000_000, "nested more than 32"),
        (b'{"settings":' + b'{"a":' * 40 + b"1" + b"}" * 41, "nested more than 32"),
        (b"[" + b"0," * 100_000 + b"0]", "more than 50,000 values"),
        ('{"title": "t"}'.encode("utf-16"), "UTF-8"),
        (b'{"title": ', "not JSON"),
        (b'{"title": "\xff"}', "not JSON"),
        (b'{"title": "t", "description": "d", "colour": 1}', "`colour`"),
    ],
    ids=range(7),
)
async def test_a_bad_body_is_refused_with_its_cause(alice, body, words):
    answer = await alice.post("/v1/missions", content=body)
    assert 400 <= answer.status_code < 500
    assert words in answer.json()["detail"]


async def test_brackets_and_quotes_in_text_are_only_text(alice):
    text = '\\"[{,' * 60_000 + "\\"
    id = await alice.start(description=text)
    assert (await alice.read(f"/v1/missions/{id}/node"))["description"] == text
