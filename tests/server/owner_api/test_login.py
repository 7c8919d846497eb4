import asyncio
import time

from mission_es.server.owner_api import keys


async def log_in(caller, code, **headers):
    return await caller.post("/v1/login", headers={"Authorization": f"Bearer {code}", **headers})


async def code_for(caller):
    return (await caller.post("/v1/login/links")).json()["url"].partition("#login=")[2]


async def test_a_link_logs_in_once(server, alice):
    code = await code_for(alice)
    answers = await asyncio.gather(*(log_in(server.caller(), code) for _ in range(5)))
    assert sorted(answer.status_code for answer in answers) == [200, 401, 401, 401, 401]


async def test_a_link_expires(server, alice, monkeypatch):
    code, later = await code_for(alice), time.time() + 601
    with monkeypatch.context() as patch:
        patch.setattr(keys.time, "time", lambda: later)
        assert server.keys.find(code, "link") is None
    assert server.keys.find(code, "link")


async def test_the_cookie_is_out_of_reach_of_scripts_and_other_sites(server, alice):
    cookie = (await log_in(server.caller(), alice.token)).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie and alice.token not in cookie
    browser = await server.browser(alice)
    for site, status in (("same-origin", 200), ("same-site", 403), ("cross-site", 403)):
        assert (await browser.get("/v1/me", headers={"Sec-Fetch-Site": site})).status_code == status


async def test_a_login_survives_a_restart(server, alice):
    hers, operators = await server.browser(alice), await server.browser(server.operator)
    await server.restart()
    id = await hers.start()
    assert (await operators.read(f"/v1/missions/{id}"))["owner"] == "alice"


async def test_a_login_and_an_unused_link_end_with_their_token(server, alice):
    browser, code = await server.browser(alice), await code_for(alice)
    other = await server.browser(server.owner("alice"))
    server.keys.revoke(alice.key)
    assert (await browser.get("/v1/me")).status_code == 401
    assert (await log_in(server.caller(), code)).status_code == 401
    assert (await other.get("/v1/me")).status_code == 200


async def test_logging_out_ends_the_login_on_the_server_too(server, alice):
    browser, thief = await server.browser(alice), server.caller()
    thief.cookies.update(browser.cookies)
    assert (await thief.get("/v1/me")).status_code == 200
    await browser.delete("/v1/login")
    assert (await thief.get("/v1/me")).status_code == 401


async def test_a_login_has_its_tokens_role_and_makes_no_further_link(server):
    browser = await server.browser(server.owner("alice", "reader"))
    assert not (await browser.read("/v1/me"))["may_write"]
    assert (await browser.post("/v1/login/links")).status_code == 403


async def test_a_token_keeps_a_bounded_number_of_links(server, alice):
    codes = [await code_for(alice) for _ in range(keys.MAX_FOR_ONE_TOKEN + 1)]
    assert [bool(server.keys.find(code, "link")) for code in codes[:2]] == [False, True]


async def test_behind_a_proxy_links_are_public_and_the_cookie_is_secure(unstarted):
    server = await unstarted.start(public_urls="https://Missions.example:443/")
    url = (await server.operator.post("/v1/login/links")).json()["url"]
    origin, _, code = url.partition("/#login=")
    assert origin == "https://missions.example"
    answer = await log_in(server.caller(), code, Host="missions.example", Origin=origin)
    assert "Secure" in answer.headers["set-cookie"]
