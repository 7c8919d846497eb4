"""What a login in the panel may do that needs more than its owner's rights."""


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


async def test_the_cookie_alone_yields_no_right_to_change_anything(server, alice):
    """Browsers send it to every port of the host, such as one that a worker's link names."""
    browser, other = await server.browser(server.operator), await server.browser(alice)
    token = browser.headers.pop("X-CSRF-Token")
    (cookie,) = browser.cookies.values()
    assert token not in (await browser.get("/v1/me")).text
    as_bearer = {"Authorization": f"Bearer {cookie}"}
    assert (await browser.post("/v1/login", headers=as_bearer)).status_code == 401
    for guess in "", cookie, other.headers["X-CSRF-Token"]:
        answer = await browser.post("/v1/panel/example", headers={"X-CSRF-Token": guess})
        assert answer.status_code == 401
