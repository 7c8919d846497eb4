"""Random histories of the whole core. Set STATE_MACHINE_EXAMPLES to dig deeper."""

import os
from contextlib import suppress
from dataclasses import fields

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from mission_es.domain import events as e
from mission_es.domain import measures, owner, providers, recovery, views, work
from mission_es.domain.refusal import Refusal
from mission_es.domain.retry import retry
from mission_es.domain.state import QUEUED, Attempt, Mission, Node
from mission_es.domain.world import World
from mission_es.store import codec
from tests.support.story import AGENT, EMBEDDED, HOUR, MINUTE, SECOND, WORKSPACE, Story, child

picks = st.integers(0, 99)
titles = st.sampled_from("abcdef")
shapes = st.fixed_dictionaries(
    {
        "unit": st.sampled_from([None, "", ".", "x", "x/1", "x/2", "y"]),
        "weight": st.sampled_from([None, None, 2, 3, 8]),
    }
)
children = st.lists(st.tuples(titles, shapes, st.integers(0, 9)), min_size=1, max_size=4)


def plain(value, top=False):
    """State as comparable data, with references to nodes and missions as their ids."""
    if isinstance(value, Node | Mission) and not top:
        return value.id
    if isinstance(value, Node | Mission | Attempt):
        return [plain(getattr(value, field.name)) for field in fields(value)]
    if isinstance(value, tuple):
        return [plain(each) for each in value]
    return list(value) if isinstance(value, dict) else value


def snapshot(world):
    load = world.load
    things = [plain(each, top=True) for each in (*world.missions.values(), *world.nodes.values())]
    return things, vars(world.machine), load.weight, plain(tuple(load.reservers))


class CheckedStory(Story):
    def dispatch(self, node):
        assert node is self.oldest_that_may_run()
        return super().dispatch(node)

    def oldest_that_may_run(self):
        """What the queue's index must agree with: a scan of everything."""
        queued = (node for node in self.world.nodes.values() if node.status in QUEUED)
        free = (node for node in queued if self.waiting(node) is None)
        return min(free, key=lambda node: node.order, default=None)


class Core(RuleBasedStateMachine):
    """Cycles, overlapping units and capacity are checked by `Story`, at every decision."""

    @initialize(capacity=st.sampled_from([1, 2, 4]), slots=st.sampled_from([2, 6]), first=children)
    def begin(self, capacity, slots, first):
        self.story = CheckedStory(capacity, slots, memory_floor=1, reserve_after_ms=MINUTE)
        self.world, self.folded = self.story.world, World()
        self.create({}, EMBEDDED, {})
        self.story.admit()
        self.split(0, first, True)

    def some(self, pick, wanted):
        """One of the wanted nodes, or none."""
        nodes = [node for node in self.world.nodes.values() if wanted(node)]
        return [nodes[pick % len(nodes)]] if nodes else []

    def working(self, pick):
        return self.some(pick, lambda node: node.status == "running" and node.proposal is None)

    @precondition(lambda self: sum(not m.root.terminal for m in self.world.missions.values()) < 3)
    @rule(
        shape=shapes,
        worker=st.sampled_from([EMBEDDED, AGENT]),
        created=st.sampled_from([{}, {"check": "test"}, {"workspace": WORKSPACE}]),
    )
    def create(self, shape, worker, created):
        limits = {"max_failures": 2, "max_failed_starts": 2, "max_uncharged_rounds": 3}
        self.story.mission(worker=worker, created=created, max_nodes=30, **limits, **shape)

    @rule(pick=picks, wanted=children, ended=st.booleans())
    def split(self, pick, wanted, ended):
        asked = [
            child(title, **shape, fresh=mark == 9, after=[w[0] for w in wanted[:n]][mark:][:2])
            for n, (title, shape, mark) in enumerate(wanted)
        ]
        for node in self.working(pick):
            with suppress(Refusal):
                self.story.split(node, *asked, ended=ended)

    @rule(pick=picks, other=picks)
    def reuse(self, pick, other):
        for node in self.working(pick):
            for twin in self.some(other, lambda n, node=node: n.mission is node.mission):
                with suppress(Refusal):
                    self.story.split(node, twin.title, "g")

    @rule(pick=picks, ended=st.booleans())
    def submit(self, pick, ended):
        for node in self.some(pick, lambda node: node.status == "running"):
            self.story.submit(node, ended=ended)

    @rule(
        pick=picks, deed=st.sampled_from(["prompt", "give up", "ask", "swell", "outage", "answer"])
    )
    def act(self, pick, deed):
        story, machine = self.story, self.world.machine
        for node in self.working(pick):
            if deed == "prompt":
                story.prompt(node, node.attempts[-1].conversation or f"talk {len(story.records)}")
            elif deed == "give up":
                story.give_up(node)
            elif deed == "ask":
                story.act(work.ask, node, "Which?", "This.", story.now)
            elif deed == "swell":
                story.record(node, [e.Measured(node=node.id, attempt=story.claim(node), weight=3)])
            elif deed == "outage":
                story.engine(providers.pause(machine, node, "server", "", None, story.now))
                story.lose(node, "provider", outage="server")
            else:
                story.engine(providers.recover(machine, node))

    @rule(
        pick=picks,
        cause=st.sampled_from(["vanished", "stalled", "hung", "spawn-failed", "wake-failed"]),
        ended=st.booleans(),
    )
    def lose(self, pick, cause, ended):
        for node in self.some(pick, lambda node: node.status == "running"):
            rejection = "check-failed" if ended else "conflict"
            self.story.lose(node, rejection if node.proposal else cause, ended=ended)

    @rule(pick=picks, decide=st.sampled_from([recovery.release] * 3 + [recovery.abandon]))
    def stop_worker(self, pick, decide):
        for node in self.some(pick, lambda node: node.live and node.status != "running"):
            self.story.record(node, decide(node, len(node.attempts)))

    @rule(pick=picks, replan=st.booleans())
    def correct(self, pick, replan):
        for node in self.some(pick, lambda node: node.status == "blocked"):
            self.story.owner(owner.adjust, node, f"Correction {pick}.", replan=replan)

    @rule(pick=picks)
    def retry(self, pick):
        for node in self.some(pick, lambda node: node.status == "failed"):
            with suppress(Refusal):
                self.story.owner(retry, node)

    @rule(pick=picks, decide=st.sampled_from([owner.pause, None, None, owner.cancel]))
    def steer(self, pick, decide):
        for root in self.some(pick, lambda node: not (node.parents or node.terminal)):
            if root.mission.paused or decide is None:
                self.story.owner(owner.resume, root, now=self.story.now)
            else:
                self.story.owner(decide, root)

    @rule(duration_ms=st.sampled_from([SECOND, 40 * SECOND, 2 * MINUTE, HOUR, -MINUTE]))
    def pass_time(self, duration_ms):
        self.story.now += duration_ms
        for node in self.world.nodes.values():
            self.story.record(node, work.time_out(node, self.story.now))

    @rule(free=st.sampled_from([1, 1, 1, None]), share=st.sampled_from([1, 1, 0.5]))
    def measure_machine(self, free, share):
        self.story.engine(measures.gate(self.world.machine, free))
        self.story.engine([e.Narrowed(share=share, pressure=0)])

    @invariant()
    def whatever_stays_queued_has_a_reason(self):
        self.story.admit()
        assert self.story.oldest_that_may_run() is None
        queued = {node for node in self.world.nodes.values() if node.status in QUEUED}
        assert self.story.queue.tickets.keys() == queued

    @invariant()
    def the_stored_log_folds_to_the_live_state(self):
        for record in self.story.records[self.folded.position :]:
            stored = codec.encode(record, b"")
            self.folded.apply(
                codec.decode(record.stream, record.version, stored.topic, stored.state)
            )
        assert snapshot(self.folded) == snapshot(self.world)

    def teardown(self):
        """Every tree ends once faults stop."""
        if not hasattr(self, "story"):
            return
        story, missions = self.story, self.world.missions.values()
        for mission in missions:
            assert len(views.tree(self.world, mission, story.now)["nodes"]) == len(mission.nodes)
        self.measure_machine(1, 1)
        for _ in range(2 * len(self.world.nodes) + 5):
            for mission in (mission for mission in missions if mission.paused):
                story.owner(owner.resume, mission.root, now=story.now)
            self.pass_time(HOUR)
            story.admit()
            for node in list(self.world.load.holders):
                if node.status == "running":
                    story.submit(node)
                story.release(node)
            if not any(mission.unfinished for mission in missions):
                return
        raise AssertionError([(node, story.waiting(node)) for node in story.queue.tickets])


TestCore = Core.TestCase
TestCore.settings = settings(
    max_examples=int(os.environ.get("STATE_MACHINE_EXAMPLES", 30)),
    stateful_step_count=60,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
