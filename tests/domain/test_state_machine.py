"""Random histories of the whole core. Set STATE_MACHINE_EXAMPLES to dig deeper."""

import os
from contextlib import suppress
from dataclasses import fields
from random import Random

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from mission_es.domain import events as e
from mission_es.domain import views
from mission_es.domain.decide import owner, providers, recovery, work
from mission_es.domain.decide.retry import retry
from mission_es.domain.refusal import Refusal
from mission_es.domain.scheduling import measures
from mission_es.domain.state import QUEUED, Attempt, Mission, Node
from mission_es.domain.world import World
from mission_es.store import codec
from tests.support.story import AGENT, EMBEDDED, HOUR, MINUTE, SECOND, WORKSPACE, Story, child

UNITS = [None, None, "", ".", "x", "x", "x/1", "x/2", "x/1/a", "y"]
WEIGHTS = [None, None, None, 2, 3, 8]
CAUSES = ["vanished", "stalled", "hung", "spawn-failed", "wake-failed", "restart"]
LIMITS = {"max_failures": 2, "max_failed_starts": 2, "max_uncharged_rounds": 3, "max_nodes": 20}


def plain(value, top=False):
    """State as comparable data, with references to nodes and missions as their ids."""
    if isinstance(value, Node | Mission) and not top:
        return value.id
    if isinstance(value, Node | Mission | Attempt):
        names = [field.name for field in fields(value) if not field.name.startswith("_")]
        names += ["identities"] if isinstance(value, Mission) else []  # made on demand
        return [plain(getattr(value, name)) for name in names]
    if isinstance(value, tuple):
        return [plain(each) for each in value]
    return list(value) if isinstance(value, dict) else value


def snapshot(world):
    load = world.load
    things = [plain(each, top=True) for each in (*world.missions.values(), *world.nodes.values())]
    return things, vars(world.engine), load.weight, plain(tuple(load.reservers))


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
    """Hypothesis chooses the disturbances, and between them the workers go on by chance.

    Left to Hypothesis too, they build small trees in which little is shared or starved.
    Cycles, overlapping units and capacity are checked by `Story`, at every decision.
    """

    @initialize(
        capacity=st.sampled_from([4, 2, 8]), slots=st.sampled_from([6, 2]), seed=st.integers()
    )
    def begin(self, capacity, slots, seed):
        self.story = CheckedStory(capacity, slots, memory_floor=1, reserve_after_ms=MINUTE)
        self.world, self.folded, self.random = self.story.world, World(), Random(seed)

    def some(self, wanted):
        """One of the wanted nodes, or none."""
        nodes = [node for node in self.world.nodes.values() if wanted(node)]
        return [self.random.choice(nodes)] if nodes else []

    def working(self):
        return self.some(lambda node: node.status == "running" and node.proposal is None)

    def shape(self):
        return {"unit": self.random.choice(UNITS), "weight": self.random.choice(WEIGHTS)}

    # What goes on all the time.

    def create(self):
        if sum(not mission.root.terminal for mission in self.world.missions.values()) < 3:
            created = self.random.choice([{}, {"check": "test"}, {"workspace": WORKSPACE}])
            worker = self.random.choice([EMBEDDED, AGENT])
            self.story.mission(worker=worker, created=created, **LIMITS, **self.shape())

    def split(self):
        chance = self.random.random
        titles = self.random.sample("abcdefg", self.random.randint(1, 4))
        children = [
            child(
                t,
                **self.shape(),
                fresh=chance() < 0.1,
                after=[x for x in titles[:n] if chance() < 0.2],
            )
            for n, t in enumerate(titles)
        ]
        for node in self.working():
            self.story.prompt(node, node.attempts[-1].conversation or f"talk {self.world.position}")
            with suppress(Refusal):
                self.story.split(node, *children, ended=chance() < 0.7)

    def submit(self):
        for node in self.some(lambda node: node.status == "running"):
            self.story.submit(node, ended=self.random.random() < 0.7)

    def release(self):
        self.story.release(*self.some(lambda node: node.live and node.status != "running"))

    def tick(self):
        self.pass_time(40 * SECOND)

    @invariant()
    def work_goes_on_and_whatever_stays_queued_has_a_reason(self):
        deeds = [self.create, self.split, self.split, self.submit, self.release, self.tick]
        self.admit()
        for deed in self.random.choices(deeds, k=3):
            deed()
            self.admit()

    def admit(self):
        self.story.admit()
        assert self.story.oldest_that_may_run() is None
        queued = {node for node in self.world.nodes.values() if node.status in QUEUED}
        assert self.story.queue.entries.keys() == queued

    # Disturbances.

    @rule(deed=st.sampled_from(["give up", "ask", "swell", "meet an outage", "get an answer"]))
    def act(self, deed):
        story, machine = self.story, self.world.engine
        for node in self.working():
            if deed == "give up":
                story.give_up(node)
            elif deed == "ask":
                story.act(work.ask, node, "Which?", "This.", story.now)
            elif deed == "swell":
                story.record(node, [e.Measured(node=node.id, attempt=story.claim(node), weight=3)])
            elif deed == "meet an outage":
                story.engine(providers.pause(machine, node, "server", "", None, story.now))
                story.lose(node, "provider", outage="server")
            else:
                story.engine(providers.recover(machine, node))

    @rule(cause=st.sampled_from(CAUSES), ended=st.booleans())
    def lose(self, cause, ended):
        for node in self.some(lambda node: node.status == "running"):
            rejection = "check-failed" if ended else "conflict"
            self.story.lose(node, rejection if node.proposal else cause, ended=ended)

    @rule()
    def abandon(self):
        for node in self.some(lambda node: node.live and node.status != "running"):
            self.story.record(node, recovery.abandon(node, len(node.attempts)))

    @rule(sharing=st.booleans())
    def correct_and_cancel_below(self, sharing):
        for node in self.some(lambda n: any(len(c.parents) > sharing for c in n.waits_on())):
            self.story.owner(owner.adjust, node, f"At {self.world.position}.", replan=True)

    @rule()
    def retry(self):
        for node in self.some(lambda node: node.status == "failed"):
            with suppress(Refusal):
                self.story.owner(retry, node)

    @rule(decide=st.sampled_from([owner.pause, owner.cancel]))
    def steer(self, decide):
        for root in self.some(lambda node: not (node.parents or node.terminal)):
            self.story.owner(decide, root)

    @rule()
    def resume(self):
        for mission in [mission for mission in self.world.missions.values() if mission.paused]:
            self.story.owner(owner.resume, mission.root, now=self.story.now)

    @rule(duration_ms=st.sampled_from([-5 * MINUTE, 2 * MINUTE, HOUR]))
    def pass_time(self, duration_ms):
        self.story.now += duration_ms
        for node in [node for node in self.world.nodes.values() if node.question]:
            self.story.record(node, work.time_out(node, self.story.now))

    @rule(free=st.sampled_from([1, 1, 1, None]), share=st.sampled_from([1, 1, 0.5]))
    def measure_machine(self, free, share):
        self.story.engine(measures.memory_gate(self.world.engine, free))
        self.story.engine([e.Narrowed(share=share, pressure=0)])

    @invariant()
    def the_stored_log_folds_to_the_live_state(self):
        for record in self.story.records[self.folded.position :]:
            self.folded.apply(codec.decode_stored(codec.encode(record)))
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
            self.resume()
            self.pass_time(HOUR)
            story.admit()
            for node in list(self.world.load.holders):
                if node.status == "running":
                    story.submit(node)
                story.release(node)
            if not any(mission.unfinished for mission in missions):
                return
        raise AssertionError([(node, story.waiting(node)) for node in story.queue.entries])


TestCore = Core.TestCase
TestCore.settings = settings(
    max_examples=int(os.environ.get("STATE_MACHINE_EXAMPLES", 30)),
    stateful_step_count=60,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
