"""What a login in the panel may do that needs more than its owner's rights."""

import json


async def test_only_the_operators_login_lands_and_it_neither_pushes_nor_sets_variables(
    server, alice
):
    path = f"/v1/missions/{await alice.start('hold')}/land"
    operator, owner = await server.browser(server.operator), await server.browser(alice)
    assert (await operator.post(path, json={"squash": True})).json()["code"] == "not-landable"
    for body in {"pull_request": True}, {"environment": {"PATH": "/tmp"}}, {"umask": 0}:
        assert (await operator.post(path, json=body)).status_code == 403
    for caller in owner, alice:
        assert (await caller.post(path)).status_code == 403
        assert (await caller.post("/v1/panel/example")).status_code == 403


async def test_a_login_is_told_its_own_csrf_token_again(server, alice):
    first, second = await server.browser(alice), await server.browser(alice)
    tokens = [(await each.get("/v1/me")).json()["csrf_token"] for each in (first, second, alice)]
    assert tokens == [first.headers["X-CSRF-Token"], second.headers["X-CSRF-Token"], None]
    assert (await first.delete("/v1/login", headers={"X-CSRF-Token": tokens[1]})).status_code == 401


async def test_a_login_that_was_stored_with_its_csrf_token_still_works(server, alice, mission_home):
    browser = await server.browser(alice)
    (login,) = (key for key in server.keys.all() if key.kind == "login")
    path = mission_home / "keys" / f"{login.digest}.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"csrf": "0" * 64}))
    assert (await browser.delete("/v1/login")).status_code == 200
