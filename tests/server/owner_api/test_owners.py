import stat

import pytest


async def test_tokens_are_stored_hashed_in_private_files(server, alice, mission_home):
    browser = await server.browser(alice)
    secrets = [alice.token, browser.headers["X-CSRF-Token"], *browser.cookies.values()]
    files = list((mission_home / "keys").iterdir())
    assert len(files) == 2
    for file in files:
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        assert not any(secret[4:] in file.name + file.read_text() for secret in secrets)


async def test_owners_list_their_own_missions_and_an_observer_everybodys(server, alice, bob):
    hers, his = await alice.start(), await bob.start()
    for caller, ids in (
        (alice, [hers]),
        (bob, [his]),
        (server.owner("alice", "reader"), [hers]),
        (server.owner("grafana", "observer"), [his, hers]),
    ):
        assert [mission["id"] for mission in await caller.read("/v1/missions")] == ids


async def test_another_owners_id_is_no_place_to_page_from(alice, bob):
    answer = await bob.get("/v1/missions", params={"before": await alice.start()})
    assert answer.status_code == 404


async def test_a_waiting_reason_names_a_holder_only_to_those_who_may_see_it(server, alice, bob):
    holder = await alice.start("hold", unit=".")
    await server.worker_token(holder)
    hers, his = await alice.start(unit="a"), await bob.start(unit="b")

    async def reason(caller, id):
        return (await caller.read(f"/v1/missions/{id}"))["nodes"][0]["waiting_for"]

    assert (await reason(alice, hers))["holder"] == holder
    assert (await reason(server.operator, his))["holder"] == holder
    assert await reason(bob, his) == {
        "reason": "unit",
        "unit": "b",
        "holder": None,
        "words": "another owner's node holds a unit that overlaps b",
    }
    for path in ("watch", "why", "export"):
        assert holder not in (await bob.get(f"/v1/missions/{his}/{path}")).text
    assert holder not in (await bob.get(f"/v1/panel/{his}/tree")).text
    assert holder not in (await bob.get(f"/v1/panel/{his}/why")).text
    assert (await bob.read("/v1/load"))["queued"] == 1
    assert (await server.operator.read("/v1/load"))["queued"] == 2


async def test_stats_count_only_the_callers_missions(server, alice, bob):
    await server.ended(await alice.start("fail"))
    assert "exit 3" in (await alice.get("/v1/stats")).text
    assert "exit 3" not in (await bob.get("/v1/stats")).text


async def test_reading_with_a_read_only_token_leaves_a_result_unread(server, alice):
    id = await alice.start("hold")
    await alice.post(f"/v1/missions/{id}/cancel")
    await server.owner("alice", "reader").read(f"/v1/missions/{id}/result")
    assert (await alice.post(f"/v1/missions/{id}/finish")).json()["code"] == "unread-result"


async def test_removing_an_owner_ends_their_missions_and_nobody_elses(server, alice, bob):
    hers, his = await alice.start("hold"), await bob.start("hold")
    answer = await server.operator.delete("/v1/owners/alice")
    assert answer.json() == {"name": "alice", "deleted": [hers]}
    assert (await alice.get("/v1/me")).status_code == 401
    assert [mission["id"] for mission in await server.engine.missions()] == [his]
    await server.worker_token(his)  # her worker has made room
    assert (await server.operator.delete("/v1/owners/local")).status_code == 422


async def test_a_caller_is_told_the_names_to_choose_from_but_not_the_commands(alice, tmp_path):
    me = await alice.read("/v1/me")
    assert (me["name"], me["may_write"], me["sees_all"]) == ("alice", True, False)
    assert me["choices"]["commands"] == ["echo", "fail", "hold"]
    assert me["choices"]["directories"] == [str(tmp_path)]
    assert "sleep" not in str(me)


@pytest.mark.parametrize("who", ["owner", "operator's panel"])
async def test_a_remote_caller_never_says_what_runs_or_where(unstarted, who):
    server = await unstarted.start(deadline="1h")
    caller = server.owner("alice") if who == "owner" else await server.browser(server.operator)
    for order in (
        {"command": "touch owned"},
        {"check": "touch owned"},
        {"command": None, "function": "os:getcwd"},
        {"command": None, "agent": "claude"},
        {"model": "the dearest"},
        {"directory": "/"},
        {"directory": f"{server.directory}/.."},
        {"unit": "../elsewhere"},
        {"permissions": "all"},
        {"in_place": True},
        {"deadline": "2h"},
        {"notify": [f"{server.url}/healthz"]},
        {"environment": {"PATH": "."}},
        {"settings": {"setup": "touch owned"}},
    ):
        body = {"title": "t", "description": "d", "command": "echo", **order}
        assert (await caller.post("/v1/missions", json=body)).status_code == 403, order
    assert await server.engine.missions() == []
    id = await caller.start("echo", check="passes", unit="src", deadline="30m")
    assert (await server.engine.wait(id)).result == "done"


async def test_an_owner_gets_no_agent_that_is_merely_installed(alice, tmp_path, monkeypatch):
    program = tmp_path / "claude-agent-acp"
    program.write_text("#!/bin/sh\n")
    program.chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    answer = await alice.post("/v1/missions", json={"title": "t", "description": "d"})
    assert (answer.status_code, answer.json().get("code")) == (403, "no-authority")


async def test_a_ceiling_on_cost_leaves_the_servers_commands_usable(unstarted):
    server = await unstarted.start(max_cost=20, max_tokens=1_000, deadline="1h")
    alice = server.owner("alice")
    id = await alice.start()
    assert (await server.engine.wait(id)).result == "done"
    assert (await server.engine.show(id))["budget"]["deadline_ms"] == 3_600_000

    order = {"title": "t", "description": "d", "command": "echo", "max_cost": 1}
    assert "reports no cost" in (await alice.post("/v1/missions", json=order)).json()["detail"]
