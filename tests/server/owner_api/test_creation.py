import asyncio
import json

from mission_es.app import idempotency
from mission_es.domain.refusal import Refusal

ORDER = {"title": "t", "description": "d", "command": "echo"}


async def create(caller, key, **changes):
    return await caller.post("/v1/missions", json=ORDER | changes, headers={"Idempotency-Key": key})


async def test_concurrent_repeats_make_one_mission(database_url, unstarted):
    server = await unstarted.start(database_url=database_url)
    alice = server.owner("alice")
    answers = await asyncio.gather(*(create(alice, f"key {n % 2}") for n in range(20)))
    ids = [answer.json()["id"] for answer in answers]
    assert ids == ids[:2] * 10
    assert sorted(ids[:2]) == sorted(mission["id"] for mission in await alice.read("/v1/missions"))


async def test_a_key_holds_across_a_restart_and_only_for_the_same_request(server, alice):
    id = (await create(alice, "key")).json()["id"]
    for _ in range(2):
        assert (await create(alice, "key")).json()["id"] == id
        for other in ({"description": "e"}, {"command": "fail"}, {"deadline": "1h"}):
            refused = await create(alice, "key", **other)
            assert refused.status_code == 422 and id in refused.json()["detail"]
        await server.restart()


async def test_owners_keys_are_their_own(alice, bob):
    assert (await create(alice, "key")).json()["id"] != (await create(bob, "key")).json()["id"]


async def test_a_refused_request_does_not_spend_its_key(alice):
    assert (await create(alice, "key", title=" ")).json()["code"] == "blank-text"
    assert (await create(alice, "key")).status_code == 201


async def test_keys_hold_after_they_have_left_memory(alice, monkeypatch):
    monkeypatch.setattr(idempotency, "RECENT", 2)
    first = [(await create(alice, f"key {n}")).json()["id"] for n in range(5)]
    assert [(await create(alice, f"key {n}")).json()["id"] for n in range(5)] == first


async def pages(caller, url):
    while url:
        answer = await caller.get(url)
        yield answer.json()
        url = "next" in answer.links and answer.url.join(answer.links["next"]["url"])


async def test_following_links_gives_every_mission_and_event_once(server, alice):
    ids = [await alice.start() for _ in range(5)]
    await server.ended(ids[0])
    listed = [m["id"] async for page in pages(alice, "/v1/missions?limit=2") for m in page]
    assert listed == ids[::-1]
    log = pages(alice, f"/v1/missions/{ids[0]}/events?limit=2")
    assert [e async for page in log for e in page["events"]] == await server.engine.events(ids[0])


async def test_readiness_follows_the_store_and_health_does_not(server, monkeypatch):
    nobody, journal = server.caller(), server.engine.runtime.journal
    assert (await nobody.get("/readyz")).status_code == 200
    with monkeypatch.context() as patch:
        patch.setattr(journal, "store_error", Refusal("store-unavailable", "It is away."))
        assert (await nobody.get("/readyz")).status_code == 503
        assert (await nobody.get("/healthz")).status_code == 200


async def test_extreme_values_are_taken_or_refused_and_the_engine_goes_on(postgres_url, unstarted):
    server = await unstarted.start(database_url=postgres_url, capacity=0.001)
    alice = server.owner("alice")
    held = await alice.start("hold", weight=0.001)
    numbers = (1e308, 10**30, 10**400, 2**63, 1e-300, -1, float("nan"), float("inf"), "9" * 400)
    texts = ("\ud800", "\0", "\\", "x" * 3_000)
    limits = [{name: n} for name in ("max_cost", "max_tokens", "deadline") for n in numbers]
    orders = [{name: n} for name in ("weight", "round_limit") for n in numbers] + [
        {name: text}
        for name in ("title", "unit", "directory", "command", "agent", "deadline", "\ud800")
        for text in texts
    ]
    for path, body in (
        *(("/v1/missions", ORDER | each) for each in (*limits, *orders)),
        *((f"/v1/missions/{held}/resume", each) for each in limits),
    ):
        answer = await alice.post(path, content=json.dumps(body))
        assert answer.status_code < 500, body
        if answer.is_success:
            assert (await alice.get(f"/v1/missions/{answer.json()['id']}/why")).is_success, body
    assert (await alice.get("/v1/stats")).is_success and (await alice.get("/readyz")).is_success


async def test_an_owner_supplies_no_more_through_plans_follow_ups_or_new_settings(alice, bob):
    id = await alice.start()
    outside = json.dumps([{"title": "a", "description": "a", "unit": "/"}])
    for caller, path, body in [
        (alice, "", ORDER | {"pull_request": True}),
        (alice, "", ORDER | {"reviewer": "unlisted"}),
        (alice, "", ORDER | {"plan": outside}),
        (alice, "", ORDER | {"overrides": {"setup": "true"}}),
        (alice, "", ORDER | {"start_from": "main"}),
        (bob, "", ORDER | {"start_from": id}),
        (alice, f"/{id}/configure", {"check": "touch file"}),
        (alice, f"/{id}/configure", {"settings": {"check": "touch file"}}),
        (alice, f"/{id}/configure", {"settings": {"max_cost": "none"}}),
        (alice, f"/{id}/configure", {"allow": ["edit:/"]}),
        (alice, f"/{id}/configure", {"permissions": "all"}),
        (alice, f"/{id}/land", {}),
        (alice, f"/{id}/attach", {"terminal": "none"}),
    ]:
        refused = await caller.post(f"/v1/missions{path}", json=body)
        assert refused.json().get("code") in ("no-authority", "not-found"), body
    assert (await alice.post("/v1/clean", json={})).status_code == 403
    batch = await alice.post("/v1/missions", json=ORDER | {"plan": "- a\n- b", "each": True})
    assert len(batch.json()["batch"]) == 2
