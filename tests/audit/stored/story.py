"""The log of the stored files: the first release's, and then all that has been added since."""

from mission_es.domain import events as e
from mission_es.domain import values as v
from mission_es.domain.prompts import continuation
from tests.support import logs

LANDED, ERASED, PAUSED, FOLLOW_UP = "cccc0000", "dddd0000", "eeee0000", "ffff0000"
PART, REVIEWER = "cccc0001", "cccc0002"
OWNER = "alice"
TRANSCRIPT = f"transcripts/5707e-{PAUSED}-1.jsonl"
BY, ENDED = {"by": OWNER, "via": "cli"}, {"worker_ended": True}
AGENT = v.WorkerSpec(
    kind="agent",
    target="claude",
    provider="claude",
    permissions="edit",
    allow=("fetch:example.com",),
    sandbox=True,
)


def records():
    """`ERASED` is yet to be erased, by a real engine. `PAUSED` can be resumed."""
    log = logs.LogBuilder(logs.every_event())
    room = v.CapacityConfig(capacity=4, max_concurrent=6)
    log.add(e.ENGINE, e.EngineStarted(store="5707e", room=room, kinds=("agent", "command")))
    _landed(log)
    _batch(log)
    _paused(log)
    for mission in log.world.missions.values():
        log.add(mission.id, *(e.Notified(notice=notice) for notice in list(mission.notices)))
    log.add(e.ENGINE, e.EngineStopped())
    return log.records


def _node(id, **more):
    return v.NewNode(id=id, title=f"Title of {id}", description=f"Goal of {id}", **more)


def _create(log, id, worker=AGENT, **more):
    given = {"owner": OWNER, "directory": "/", "limits": v.Limits(), "via": "http"}
    log.add(id, e.Created(root=_node(id), worker=worker, **given, **more))


def _meet_an_outage(log, id, detail):
    claim = log.dispatch(id)
    outage = v.Outage(
        provider="claude", kind="quota", until=log.now, strikes=1, detail=detail, since=log.now
    )
    mission, seen = log.world.nodes[id].mission.id, v.Evidence(error=detail)
    log.add(e.ENGINE, e.ProviderPaused(outage=outage))
    log.add(mission, e.Reclaimed(**claim, cause="provider", outage="quota", evidence=seen, **ENDED))
    log.add(mission, e.OutageReported(node=id, outage=outage))
    log.add(e.ENGINE, e.ProviderRecovered(provider="claude"))


def _landed(log):
    def add(*events):
        log.add(LANDED, *events)

    spare, host = v.WorkerSpec(kind="agent", target="codex", provider="codex"), "fetch:example.org"
    _create(
        log,
        LANDED,
        check="make check",
        workspace=v.Workspace(
            repository="/srv/shop", base="b45e", protect=("tests/",), branch="main"
        ),
        plan=(v.PlannedNode(parent=LANDED, node=_node(PART, unit=("/srv/shop/a", "/srv/shop/b"))),),
        approve_plan=True,
        fallback=(spare,),
        reviewer=v.Reviewer(worker=AGENT, max_reviews=2),
        pull_request=True,
        request_key="key",
        request_digest="d16e57",
    )
    add(e.Paused(cause="plan", reason="Its plan waits for you."))
    add(e.PlanApproved(**BY), e.Resumed(**BY))
    changed = {
        "budget": v.Budget(max_tokens=10**6, deadline_ms=10**9),
        "profiles": {"spare": spare},
    }
    add(e.Reconfigured(worker=AGENT, limits=v.Limits(), check="make test", **changed, **BY))
    add(e.TrialEnded(outcome="failed", evidence=v.Evidence(exit_status=2), blocked=(host,)))
    _meet_an_outage(log, PART, "No credit is left.")

    part = log.dispatch(PART, fallback=spare)
    add(e.Started(**part, machine="second"), e.Denied(**part, action="reach it", access=host))
    add(e.Asked(**part, question="reach it", access=host, until=log.now * 2, **ENDED))
    add(e.Answered(node=PART, text="yes", granted=True, **BY))
    add(e.Attached(node=PART, **BY))
    add(e.Proposed(**log.dispatch(PART), result="The part is done.", **ENDED))
    seen = v.Evidence(error="It changes a test.", findings=("tests/test_a.py",))
    add(e.Reclaimed(**log.dispatch(PART, review=True), cause="unconfirmed", evidence=seen, **ENDED))
    part = log.dispatch(PART)
    baseline = continuation.baseline(log.world.nodes[PART])
    add(e.BaselineRecorded(**part, baseline=baseline.model_copy(update={"remarks": "Mind it."})))
    add(e.Proposed(**part, result="The part is done.", **ENDED))
    merge = log.dispatch(PART, review=True)
    left = (v.Kept(kind="ignored", name="dist", place=f"kept/{LANDED}/{PART}/dist"),)
    changes = (v.CheckChange(path="tests/test_a.py", change="changed", node=PART, reason="Old."),)
    saved = {"ref": f"refs/heads/mission/{LANDED}", "commit": "c0ffee", "merged": True}
    add(e.WorkSaved(**merge, **saved, empty=False, left=left, check_changes=changes))
    add(e.Submitted(**merge, result="The part is done.", **ENDED))

    add(e.Proposed(**log.dispatch(LANDED), result="All is done.", **ENDED))
    reviewer = _node(REVIEWER, worker=AGENT)
    merge = log.dispatch(LANDED, review=True)
    add(e.ReviewRequested(**merge, result="All is done.", reviewer=reviewer, **ENDED))
    add(e.Submitted(**log.dispatch(REVIEWER), result="ACCEPT", accepted=True, **ENDED))
    add(e.Submitted(**log.dispatch(LANDED, review=True), result="All is done.", **ENDED))
    add(e.Undelivered(notice=[*log.world.missions[LANDED].notices][-1], error="status 404"))
    add(e.Pushed(by=OWNER, error="There is no remote."))
    add(e.Pushed(branch="work", commit="c0ffee", url="https://example.com/pull/1", **BY))
    add(e.Landed(into="main", commit="1a4ded", **BY), e.Cleaned(**BY))


def _batch(log):
    batch = (ERASED, FOLLOW_UP)
    _create(log, ERASED, batch=batch)
    _create(log, FOLLOW_UP, batch=batch, follows=LANDED)
    _meet_an_outage(log, ERASED, "No credit is left for what is erased.")
    seen = v.Evidence(signal="SIGKILL", out_of_memory=True)
    for how in (
        {"cause": "restart", "crashed": True},
        {"cause": "vanished", "evidence": seen, "cooldown_until": log.now},
    ):
        log.add(FOLLOW_UP, e.Reclaimed(**log.dispatch(FOLLOW_UP), **how, **ENDED))
    result = {"result": "Nothing was left to do.", "unchanged": True}
    log.add(FOLLOW_UP, e.Submitted(**log.dispatch(FOLLOW_UP), **result, **ENDED))
    cancel = {"cause": "cancelled", "cancel": log.world.missions[ERASED].version + 1}
    log.add(ERASED, e.Failed(node=ERASED, reason="Cancelled.", **cancel, **BY))


def _paused(log):
    _create(log, PAUSED, v.WorkerSpec(kind="command", target='echo "$GREETING"'))
    claim = log.dispatch(PAUSED)
    log.add(PAUSED, e.Started(**claim, transcript=TRANSCRIPT))
    log.add(PAUSED, e.Paused(cause="owner", reason="The owner paused it.", **BY))
    log.add(PAUSED, e.Reclaimed(**claim, cause="paused", **ENDED))
