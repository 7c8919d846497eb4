"""What the page is sent, without a browser."""

import httpx2
import pytest

from mission_es.queries.panel.timeline import AttemptTimes, spans
from tests.support.cli import eventually


def test_a_timeline_tells_each_wait_by_reason_from_each_attempt():
    rounds = [
        AttemptTimes(130, 150, "vanished", {"unit": 10, "capacity": 20}),
        AttemptTimes(160, 170, "decomposed", {"cooldown": 10}),
        AttemptTimes(205, None, None, {"slot": 5}),
    ]
    assert spans(100, 100, rounds, None) == [
        ("unit", 0, 10, 0),
        ("capacity", 10, 30, 0),
        ("vanished", 30, 50, 1),
        ("cooldown", 50, 60, 0),
        ("decomposed", 60, 70, 2),
        ("children", 70, 100, 0),
        ("slot", 100, 105, 0),
        ("running", 105, None, 3),
    ]


@pytest.mark.parametrize(
    ("ended_at", "waiting", "tail"),
    [
        (None, None, [("children", 10, None, 0)]),
        (None, ("paused", 30), [("children", 10, 30, 0), ("paused", 30, None, 0)]),
        (40, None, [("children", 10, 40, 0)]),
    ],
)
def test_a_timeline_runs_to_the_present_or_to_the_end(ended_at, waiting, tail):
    assert spans(0, 0, [AttemptTimes(0, 10, "decomposed", {})], ended_at, waiting)[1:] == tail


def test_a_kept_case_explains_as_a_fresh_fold_does(server):
    def both(id):
        kept = server.call("GET", f"/v1/panel/{id}/why")
        fresh = server.call("GET", f"/v1/missions/{id}/why")
        keys = ("status", "waiting_for", "command", "next", "corrections", "meanwhile")
        return {key: kept[key] for key in keys}, {key: fresh[key] for key in keys}

    def agree(id, condition):
        eventually(lambda: condition(both(id)[1]))
        kept, fresh = both(id)
        assert kept == fresh

    waiter = server.start({"Waiter": [[("crash", "No.")], []]}, unit="shared")
    agree(waiter, lambda why: why["status"] == "failed")
    first = server.start({"First": [[("await", "first")]]}, unit="shared/part")
    server.call("POST", f"/v1/missions/{waiter}/retry")
    agree(waiter, lambda why: (why["waiting_for"] or {}).get("holder") == first)
    server.call("POST", f"/v1/missions/{waiter}/pause")
    agree(waiter, lambda why: why["waiting_for"]["reason"] == "paused")
    second = server.start({"Second": [[("await", "second")]]}, unit="shared/other")
    server.call("POST", f"/v1/missions/{first}/cancel")
    server.call("POST", f"/v1/missions/{waiter}/resume")
    agree(waiter, lambda why: (why["waiting_for"] or {}).get("holder") == second)
    server.release("second")
    agree(waiter, lambda why: why["status"] == "done")


def test_an_owner_learns_nothing_of_anothers_missions_or_incidents(server):
    theirs = server.start({"Theirs": [[("await", "never")]]}, unit="guarded")
    export = server.mission("export", theirs).stdout

    def client(name):
        token = server.mission.json("owners", "add", name)["token"]
        headers = {"Authorization": f"Bearer {token}"}
        return httpx2.Client(base_url=server.url, headers=headers, timeout=60, trust_env=False)

    with client("ann") as ann, client("bob") as bob:
        order = {"title": "Mine", "description": "Mine", "command": "planned", "unit": "guarded"}
        mine = ann.post("/v1/missions", json=order).json()["id"]
        for read in "tree", "past", "why":
            text = ann.get(f"/v1/panel/{mine}/{read}").text
            assert "another owner's node" in text
            assert theirs not in text
        for viewer, seen in (ann, {mine: {"title": "Mine", "mission": mine}}), (bob, {}):
            assert viewer.get(f"/v1/panel/titles?ids={mine},{theirs}").json() == seen
        incident = ann.post("/v1/panel/incidents", content=export).json()["source"]
        assert ann.get(f"/v1/panel/{incident}/why").json()["id"] == theirs
        for source in mine, incident:
            for read in "tree", "past", "why", "task", "prompt", "events":
                assert bob.get(f"/v1/panel/{source}/{read}").status_code == 404
