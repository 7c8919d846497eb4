"""A harness for the domain alone: a world, a clock that the test moves, and the events so far."""

from contextlib import contextmanager
from itertools import count

import pytest

from mission_es.domain import events as e
from mission_es.domain import invariants
from mission_es.domain.decide import decomposition, new_node, recovery, work
from mission_es.domain.prompts import assembly, continuation
from mission_es.domain.refusal import Refusal
from mission_es.domain.requests import Child
from mission_es.domain.scheduling import admission
from mission_es.domain.scheduling.queue import Queue
from mission_es.domain.values import CapacityConfig, Limits, WorkerSpec, Workspace
from mission_es.domain.world import World

SECOND, MINUTE, HOUR = 1_000, 60_000, 3_600_000
OWNER = "owner"
EMBEDDED = WorkerSpec()
AGENT = WorkerSpec(kind="agent", target="coder", provider="provider")
WORKSPACE = Workspace(repository="/project", base="0" * 40)


def child(title, **fields):
    return Child(title, fields.pop("description", f"Do {title}."), **fields)


@contextmanager
def refused(code, saying=None):
    with pytest.raises(Refusal, match=saying) as raised:
        yield
    assert raised.value.code == code


class Story:
    """Every step that it records is checked against the invariants."""

    def __init__(self, capacity=64, max_concurrent=64, **room):
        self.world, self.records, self.now = World(), [], 1_800_000_000_000
        self.queue = Queue(self.world)
        self._ids = count(1)
        room = CapacityConfig(capacity=capacity, max_concurrent=max_concurrent, **room)
        self.engine([e.EngineStarted(store="s", room=room, kinds=("agent", "embedded", "review"))])

    def new_id(self):
        return f"{next(self._ids):08x}"

    def append(self, stream, events):
        for event in events:
            if isinstance(event, e.Dispatched):
                assert not list(invariants.of_dispatch(self.world, event))
            self.records.append(self.world.next_record(stream, event, self.now))
            for node in self.world.apply(self.records[-1]):
                self.queue.update(node, self.now)
        if mission := self.world.missions.get(stream):
            assert not [*invariants.of_mission(mission), *invariants.of_world(self.world)]
        return events

    def engine(self, events):
        return self.append(e.ENGINE, events)

    def record(self, node, events):
        return self.append(node.mission.id, events)

    def mission(self, title="root", *, worker=EMBEDDED, created=None, **given):
        """A new root. Keywords are limits, or fields of the node."""
        limits = Limits(**{k: given.pop(k) for k in list(given) if k in Limits.model_fields})
        root = new_node.create(self.new_id(), child(title, **given), worker, limits, "/project")
        fields = {"owner": OWNER, "directory": "/project", **(created or {})}
        self.append(root.id, [e.Created(root=root, worker=worker, limits=limits, **fields)])
        return self.world.nodes[root.id]

    def owner(self, decide, node, *arguments, **options):
        return self.record(node, decide(node, *arguments, by=OWNER, **options))

    # Admission.

    def dispatch(self, node):
        waited = self.queue.waited(node, self.now) if node in self.queue.entries else None
        return self.record(node, admission.dispatch(self.world, node, self.now, waited))[0]

    def admit(self):
        """One pass of admission, as the engine makes it. Returns the nodes that it started."""
        for node, reserved in self.queue.overdue(self.now):
            self.record(node, [reserved])
        started = []
        while node := self.queue.candidate(self.now):
            self.dispatch(node)
            started.append(node)
        self.queue.settle(self.now)
        return started

    def wait(self, duration_ms):
        self.now += duration_ms
        return self.admit()

    def waiting(self, node):
        return admission.waiting_for(self.world, node, self.now)

    def reason(self, node):
        return (self.waiting(node) or {}).get("reason")

    # Workers. Each step first dispatches a node that isn't running, waiting out any cooldown.

    def claim(self, node):
        if node.status != "running":
            self.now = max(self.now, node.cooldown_until or 0)
            self.dispatch(node)
        return len(node.attempts)

    def start(self, node, conversation=None):
        claim = self.claim(node)
        self.record(node, [e.Started(node=node.id, attempt=claim, conversation=conversation)])

    def prompt(self, node, conversation=None):
        """Start a worker and deliver its prompt."""
        self.start(node, conversation)
        text = assembly.prompt(node)
        self.record(node, continuation.record_baseline(node, continuation.baseline(node)))
        return text

    def act(self, decide, node, *arguments, **options):
        return self.record(node, decide(node, self.claim(node), *arguments, **options))

    def split(self, node, *children, ended=True):
        """Children are titles or `Child`. Returns their nodes, new or reused."""
        children = [child(each) if isinstance(each, str) else each for each in children]
        event = self.act(decomposition.decompose, node, children, self.new_id, "Split.", ended)[-1]
        ids = (getattr(each, "reused", None) or each.id for each in event.children)
        return [self.world.nodes[id] for id in ids]

    def submit(self, node, result="done", ended=True):
        return self.act(work.submit, node, result, ended)

    def give_up(self, node, reason="It can't be done."):
        return self.act(work.give_up, node, reason, True)

    def lose(self, node, cause, times=1, ended=True, **details):
        for _ in range(times):
            claim = self.claim(node)
            events = recovery.reclaim(node, claim, cause, self.now, ended=ended, **details)
            self.record(node, events)

    def release(self, *nodes):
        for node in nodes:
            self.record(node, recovery.release(node, len(node.attempts)))


def statuses(*nodes):
    return [node.status for node in nodes]


def told(node):
    """The kinds of notice that the owner of the node's mission is due."""
    return [notice.kind for notice in node.mission.notices.values()]
