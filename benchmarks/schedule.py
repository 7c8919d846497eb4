"""How well the real engine packs mixed loads, on a virtual clock. The seeds are fixed.

The real engine on a virtual clock, with a capacity of 16 and random trees whose leaves take 1 to 20
min; the worst of 3 seeds. The bound is the larger of the total work over the capacity and the
critical path. It ignores units and packing, so no schedule may be able to reach it. Those loads
arrive at once, so their longest wait is mostly backlog. Starvation is tested apart: a node as large
as the machine, in a steady stream of light ones, must start within `reserve_after` plus the longest
round.
"""

import asyncio
from collections import Counter
from dataclasses import dataclass, replace
from random import Random
from statistics import median

from benchmarks.harness import Figure, check
from mission_es import Child, Split
from mission_es.domain.events import Dispatched
from mission_es.domain.scheduling.admission import waiting_for
from mission_es.domain.state import QUEUED
from mission_es.domain.world import World
from mission_es.simulation.host import log_disabled
from mission_es.testing import MemoryStore, Scenario

CAPACITY = 16
TALK_S, MAX_S = 60, 20 * 60
"""A round that splits or sums up, and the longest leaf."""


@dataclass(frozen=True)
class Load:
    missions: int
    weights: tuple[int, ...]
    depth: int = 3
    files: int = 0
    """How many units the leaves share."""
    reserve_after: str | None = None


FEW_LARGE = (1,) * 16 + (2, 4, 8, CAPACITY)
LOADS = {
    "equal weights": Load(20, (1,)),
    "mixed weights": Load(20, (1, 1, 1, 2, 2, 4)),
    "a few as large as the machine": Load(20, FEW_LARGE),
    "the same, reserving after 8 h": Load(20, FEW_LARGE, reserve_after="8h"),
    "mixed weights and units": Load(20, (1, 1, 1, 2, 2, 4), files=40),
    "two deep trees": Load(2, (1, 1, 1, 2, 2, 4), depth=4),
}


class Plan:
    """Random trees, and the least time in which any schedule could finish them."""

    def __init__(self, load, seed):
        self._load, self._random = load, Random(seed)
        self.children, self.seconds, self._work = {}, {}, 0
        self.roots = [f"Tree {number}" for number in range(load.missions)]
        critical_s = max(self._grow(root, 1)[1] for root in self.roots)
        self.bound_s = max(self._work / CAPACITY, critical_s)

    def _grow(self, title, depth):
        load, random = self._load, self._random
        if depth == load.depth:
            weight, seconds = random.choice(load.weights), random.randint(TALK_S, MAX_S)
            unit = f"src/{random.randrange(load.files)}.py" if load.files else None
            self.seconds[title] = seconds
            self._work += weight * seconds
            return Child(title, title, unit=unit, weight=weight), seconds
        below = [self._grow(f"{title}.{n}", depth + 1) for n in range(random.randint(2, 5))]
        self.children[title] = [child for child, _ in below]
        self._work += 2 * TALK_S
        return Child(title, title), 2 * TALK_S + max(path_s for _, path_s in below)

    async def work(self, task):
        await asyncio.sleep(self.seconds.get(task.title, TALK_S))
        parts = None if task.children else self.children.get(task.title)
        return Split("It has parts.", parts) if parts else "Done."


def machine(worker, **settings):
    store = MemoryStore(checked=False)
    return Scenario(worker, store=store, capacity=CAPACITY, max_nodes=1_000, **settings)


def waits_min(scenario):
    dispatches = (r.event for r in scenario.records if isinstance(r.event, Dispatched))
    return [(each.node, sum((each.waited or {}).values()) / 60_000) for each in dispatches]


def idleness(records):
    """The seconds of the whole machine that went unused, by cause."""
    world, queued, idle = World(), set(), Counter()
    for record in records:
        if world.missions and record.at > world.at:
            free = CAPACITY - world.load.weight
            fitting = (waiting_for(world, n, world.at) for n in queued if n.weight <= free)
            if any(waiting["reason"] == "aging" for waiting in fitting):
                cause = "reserved"
            else:
                cause = "nothing fits" if queued else "nothing ready"
            idle[cause] += free / CAPACITY * (record.at - world.at) / 1000
        for node in world.apply(record):
            (queued.add if node.status in QUEUED else queued.discard)(node)
    return idle


def play(load, seed):
    plan = Plan(load, seed)
    with log_disabled(), machine(plan.work, reserve_after=load.reserve_after) as scenario:
        began = scenario.now
        for id in [scenario.create(root) for root in plan.roots]:
            check(scenario.wait(id).status, "done")
        waits = waits_min(scenario)
        check(len(waits), len(plan.seconds) + 2 * len(plan.children))
        ratio = (scenario.now - began) / 1000 / plan.bound_s
        idle = {cause: s / plan.bound_s for cause, s in idleness(scenario.records).items()}
        return ratio, max(wait for _, wait in waits), idle


def crowded_out():
    """Light missions keep coming for four hours, and one node needs the whole machine."""
    random = Random(0)

    async def work(task):
        await asyncio.sleep(random.randint(TALK_S, MAX_S))
        return "Done."

    with log_disabled(), machine(work) as scenario:
        for minute in range(240):
            scenario.create(f"Light {minute}")
            if minute == 30:
                heavy = scenario.create("Heavy", weight=CAPACITY)
            scenario.advance(60)
        check(scenario.wait(heavy).status, "done")
        limit_min = (scenario.settings.capacity_config(None).reserve_after_ms / 1000 + MAX_S) / 60
        wait_min = dict(waits_min(scenario))[heavy]
    return Figure(
        "wait of a heavy node in a stream of light ones", wait_min, "min", ("≤", limit_min)
    )


def measure(bench):
    for name, load in LOADS.items():
        load = bench.size(load, replace(load, missions=max(1, load.missions // 5)))
        plays = [play(load, seed) for seed in range(bench.size(3, 1))]
        ratios, waits, idles = zip(*plays, strict=True)
        idle = idles[ratios.index(max(ratios))]
        detail = f"median {median(ratios):.2f}; longest wait {max(waits):.0f} min; idle: "
        detail += ", ".join(f"{share:.2f} {cause}" for cause, share in sorted(idle.items()))
        yield Figure(f"{name}: worst finish", max(ratios), "of the bound", ("≤", 1.15), detail)
    yield crowded_out()
