"""The routes come from the app itself, so that a new one is tested without being named."""

import pytest
from fastapi.routing import iter_route_contexts

SECRET = "alice's private words"
UNKNOWN = "00000000"
BODIES = {
    "create": {"title": "t", "description": "d", "command": "echo"},
    "adjust": {"text": "t"},
    "answer": {"text": "t"},
    "parse_markdown": {"text": "t"},
    "mcp": {"jsonrpc": "2.0", "id": 1, "method": "ping"},
}
PUBLIC = {"/healthz", "/readyz", "/v1/openapi.json"}
CHANGE_NO_MISSION = {
    "/v1/login",
    "/v1/login/links",
    "/v1/mcp",
    "/v1/panel/incidents",
    "/v1/panel/markdown",
}


def routes(server):
    for route in iter_route_contexts(server.service.app.routes):
        is_panel = not route.path.startswith("/v1") and route.path.split("/")[1] in ("", "panel")
        if route.path not in PUBLIC and not is_panel:
            yield from ((method, route) for method in route.methods - {"HEAD"})


async def call(caller, method, route, id):
    """Call a route, and return the status and the body. Of a feed, only the first chunk is read."""
    path = route.path.format(id=id, source=id, name="alice")
    body = BODIES.get(route.name, None if method == "GET" else {})
    query = {"view": "missions"} if route.name == "view" else {}
    async with caller.stream(method, path, json=body, params=query) as answer:
        if answer.headers.get("content-type") == "text/event-stream":
            return answer.status_code, await anext(answer.aiter_text())
        return answer.status_code, (await answer.aread()).decode()


def names_a_mission(route):
    return "{id}" in route.path or "{source}" in route.path


@pytest.fixture
async def id(server, alice):
    """A running mission of alice's, which must be as it was when the test ends."""
    id = await alice.start("hold", SECRET)
    await server.worker_token(id)
    yield id
    types = {event["type"] for event in await server.engine.events(id)}
    assert types <= {"created", "dispatched", "started", "baseline-recorded"}


async def test_all_routes_are_found(server):
    found = {route.path for _, route in routes(server)}
    assert found >= set(server.service.app.openapi()["paths"]) - PUBLIC | {"/v1/mcp", "/metrics"}


@pytest.mark.parametrize("who", ["nobody", "guess", "worker", "revoked", "link", "cookie"])
async def test_no_route_answers_without_an_owners_token(server, id, who):
    revoked = server.owner("alice")
    server.keys.revoke(revoked.key)
    token = {
        "nobody": None,
        "guess": "mes_" + "0" * 48,
        "worker": await server.worker_token(id),
        "revoked": revoked.token,
        "link": server.keys.issue("link", "alice", "owner")[0],
        "cookie": server.keys.issue("login", "alice", "owner")[0],
    }[who]
    for method, route in routes(server):
        if (who, route.name) != ("link", "log_in"):
            status, body = await call(server.caller(token), method, route, id)
            assert status == 401 and '"unauthenticated"' in body, (method, route.path)


async def test_another_owners_mission_is_answered_like_one_that_does_not_exist(server, id, bob):
    for method, route in filter(lambda pair: names_a_mission(pair[1]), routes(server)):
        for length in (8, 5):
            status, body = await call(bob, method, route, id[:length])
            unknown = await call(bob, method, route, UNKNOWN[:length])
            assert status == 404, (method, route.path)
            assert (status, body.replace(id[:length], UNKNOWN[:length])) == unknown, route.path


async def test_no_route_shows_an_owner_anything_of_another(server, id, bob):
    """Bob's mission waits for the unit that alice's holds."""
    await server.engine.cancel(other := await server.owner("alice").start("hold", SECRET))
    own = await bob.start("hold", unit=".")
    for method, route in routes(server):
        if method == "GET" or route.name == "create":
            status, body = await call(bob, method, route, own)
            assert status < 500, route.path
            for private in (id, other, SECRET, "alice"):
                assert private not in body, route.path


async def test_only_the_operator_stops_imports_and_removes(server, id, alice):
    panel = await server.browser(server.operator)
    for method, route in routes(server):
        if route.name in ("stop", "import_mission", "remove_owner"):
            for caller in (alice, panel):
                assert (await call(caller, method, route, id))[0] == 403, route.path


@pytest.mark.parametrize(("name", "role"), [("alice", "reader"), ("grafana", "observer")])
async def test_a_read_only_token_reads_everything_and_changes_nothing(server, id, name, role):
    reader = server.owner(name, role)
    for method, route in routes(server):
        status, _ = await call(reader, method, route, id)
        if method == "GET" and (role == "observer" or route.name not in ("metrics", "view")):
            assert status in (200, 409, 422), route.path  # it has no result or branch yet
        elif route.path not in CHANGE_NO_MISSION:
            assert status == 403, (method, route.path)
    assert [mission["id"] for mission in await server.engine.missions()] == [id]


async def test_a_login_changes_nothing_without_its_csrf_token(server, id, alice):
    browser = await server.browser(alice)
    del browser.headers["X-CSRF-Token"]
    for method, route in routes(server):
        if method != "GET":
            assert (await call(browser, method, route, id))[0] == 401, (method, route.path)


async def test_what_is_public_needs_no_token_and_shows_no_mission(server, id):
    for path in PUBLIC:
        answer = await server.caller().get(path)
        assert answer.status_code == 200 and id not in answer.text
