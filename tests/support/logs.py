"""Logs to audit: one with every type of event, and a way to put any log into a store."""

import io
from contextlib import closing

import sqlalchemy as sa

from mission_es.audit.export import incident
from mission_es.domain import events as e
from mission_es.domain import values as v
from mission_es.domain.prompts import continuation
from mission_es.domain.world import World
from mission_es.projections.queries import Queries
from mission_es.store.writer import Writer

MINE, THEIRS = "aaaa0000", "bbbb0000"
BUILD, TEST, SHARED = "aaaa0001", "aaaa0002", "aaaa0003"
BEGAN_AT = 1_767_225_600_000
"""2026-01-01T00:00Z. Each event comes a minute after the last."""


class LogBuilder:
    """Adds events to a log, a minute apart. Each must be one that the fold accepts."""

    def __init__(self, records=()):
        self.records, self.world = list(records), World(records)

    @property
    def now(self):
        return BEGAN_AT + 60_000 * len(self.records)

    def add(self, stream, *events):
        for event in events:
            self.records.append(self.world.next_record(stream, event, self.now))
            self.world.apply(self.records[-1])

    def dispatch(self, id, **more):
        """Returns the fields by which events name the attempt."""
        world, target = self.world, self.world.nodes[id]
        claim = {"node": id, "attempt": len(target.attempts) + 1}
        load = {"weight": 1, "load": world.load.weight, "capacity": world.engine.capacity}
        self.add(target.mission.id, e.Dispatched(**claim, **load, **more))
        return claim


def every_event():
    """Two missions. Each free text of `MINE` has "mine" in it, and of `THEIRS`, "theirs"."""
    builder = LogBuilder()
    world, log, add, run = builder.world, builder.records, builder.add, builder.dispatch

    def node(id, whose="mine", **more):
        return v.NewNode(id=id, title=f"{whose} {id}", description=f"{whose} to do", **more)

    def create(id, whose, unit, **more):
        root = node(id, whose, unit=unit, context=f"{whose} context")
        given = {"owner": f"{whose}-owner", "directory": f"/srv/{whose}", "limits": v.Limits()}
        add(id, e.Created(root=root, **given, **more))

    by, ended = {"by": "mine-owner"}, {"worker_ended": True}
    room = v.CapacityConfig(capacity=4, max_concurrent=6)
    agent = v.WorkerSpec(kind="agent", target="mine-agent", model="mine-1", provider="mine-api")
    add(e.ENGINE, e.EngineStarted(store="5707e", room=room, kinds=("agent", "command", "review")))

    script = v.WorkerSpec(kind="command", target="./theirs.sh", checks=("theirs-check",))
    add(e.ENGINE, e.Imported(events=4))
    create(THEIRS, "theirs", "/srv/shared/theirs", worker=script, request_key="theirs-key")
    other = run(THEIRS)
    add(THEIRS, e.Started(**other, pid=7), e.Noted(**other, lines=("theirs note",)))
    create(
        MINE,
        "mine",
        "/srv/shared",
        worker=agent,
        budget=v.Budget(max_cost=5),
        check="mine-check",
        workspace=v.Workspace(repository="/srv/mine", base="mine-base", setup="mine-setup"),
        guidance="mine guidance",
        profiles={"mine-profile": agent},
        request_key="mine-key",
    )
    add(MINE, e.Reserved(node=MINE, waited_ms=60_000))
    add(THEIRS, e.Submitted(**other, result="theirs result", **ended))

    root = run(MINE, waited={"unit": 120_000})
    add(MINE, e.Started(**root, conversation="mine-talk", transcript="transcripts/mine.jsonl"))
    add(MINE, e.BaselineRecorded(**root, baseline=continuation.baseline(world.nodes[MINE])))
    add(MINE, e.Corrected(node=MINE, text="mine: use tabs", **by))
    add(MINE, e.CorrectionsRead(**root, count=1), e.Noted(**root, lines=("mine analysis",)))
    add(MINE, e.Used(**root, input_tokens=1_000, output_tokens=200, cost=0.25))
    children = (node(BUILD, unit="/srv/mine/mine-src"), node(TEST, after=(BUILD,)), node(SHARED))
    add(MINE, e.Decomposed(**root, children=children), e.Released(**root))

    build = run(BUILD, waited={"stopping": 60_000})
    clocks = v.Clocks(
        round_ms=60_000,
        silent_ms=5,
        idle_ms=60_000,
        longest_silence=(0, 9),
        longest_idle=(0, 0),
        stale_after_ms=30_000,
        round_limit_ms=3_600_000,
    )
    seen = v.Evidence(error="mine error", output="mine output", last_tool_call="mine tool")
    add(MINE, e.Reclaimed(**build, cause="hung", verdict="output", clocks=clocks, evidence=seen))
    add(MINE, e.Abandoned(**build), e.Released(**build))
    build = run(BUILD)
    add(MINE, e.Progressed(**build), e.Measured(**build, weight=2))
    add(MINE, e.Denied(**build, action="run `mine --force`"))
    until = BEGAN_AT + 60_000 * (len(log) + 3)
    outage = v.Outage(provider="mine-api", kind="quota", until=until, strikes=1, detail="mine 429")
    add(e.ENGINE, e.ProviderPaused(outage=outage))
    add(MINE, e.Reclaimed(**build, cause="provider", outage="quota", **ended))
    add(e.ENGINE, e.GateClosed(free_memory=2**20), e.GateOpened(free_memory=2**30))
    add(e.ENGINE, e.ProviderRecovered(provider="mine-api"), e.Narrowed(share=0.5, pressure=80))
    add(e.ENGINE, e.ConnectionLost(), e.GapObserved(gap_ms=55_000, cause="store"))
    add(e.ENGINE, e.Resized(room=room.model_copy(update={"capacity": 8.0})))
    asked = {"question": "mine: which?", "assumption": "mine: the first", "until": until * 2}
    add(MINE, e.Asked(**run(BUILD), **asked, **ended))
    add(MINE, e.Answered(node=BUILD, text="mine: the second", **by))
    add(MINE, e.GaveUp(**run(BUILD), reason="mine: no compiler", **ended))
    add(MINE, e.Failed(node=TEST, cause="prerequisite", reason="mine", prerequisite=BUILD))
    add(MINE, e.Paused(cause="owner", reason="mine pause", **by))
    add(MINE, e.Resumed(budget=v.Budget(max_cost=9), **by))
    add(MINE, e.Retried(node=BUILD, reopened=(BUILD, TEST), **by))

    reuse = v.Reuse(reused=SHARED, context="mine too")
    add(MINE, e.Decomposed(**run(BUILD), children=(reuse,), **ended))
    add(MINE, e.Detached(node=BUILD, child=SHARED, **by))
    for id in (SHARED, BUILD, TEST, MINE):
        add(MINE, e.Proposed(**run(id), result=f"mine result of {id}", **ended))
        review = run(id, review=True)
        add(MINE, e.WorkSaved(**review, ref="refs/mine", commit="mine-commit", merged=True))
        add(MINE, e.Submitted(**review, result=f"mine result of {id}", **ended))
    add(MINE, *(e.Notified(notice=notice) for notice in list(world.missions[MINE].notices)))
    add(MINE, e.ResultRead(**by), e.Archived(**by))
    add(THEIRS, e.Deleted(by="theirs-owner"))
    add(e.ENGINE, e.EngineStopped())
    return log


def position_of(log, kind, number=1):
    return [record.position for record in log if isinstance(record.event, kind)][number - 1]


def exported(log, mission=MINE, **options):
    file = io.BytesIO()
    incident.write(file, incident.Incident.of(mission, log), **options)
    return file.getvalue()


def append(queries, records):
    with closing(Writer(queries.log)) as writer:
        writer.take()
        writer.append(records)
    queries.read_models.catch_up()


def store_of(url, home, records=()):
    """A context manager for the `Queries` of a store, to which the records are added."""
    queries = Queries.open(url, home)
    if records:
        append(queries, records)
    return closing(queries)


def execute(queries, *statements):
    with queries.database.writing() as connection:
        for statement in statements:
            connection.execute(sa.text(statement))


def select(queries, query):
    with queries.database.reading() as connection:
        return [tuple(row) for row in connection.execute(sa.text(query))]
