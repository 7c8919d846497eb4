"""Checking the engine's promises against what the workers, owners and listeners really saw."""

from collections.abc import Iterator
from itertools import product
from posixpath import commonpath

from mission_es.domain import events as e
from mission_es.domain import units, views
from mission_es.domain.decide import budget
from mission_es.domain.scheduling import admission
from mission_es.domain.state import Node, Notice
from mission_es.domain.values import REJECTIONS
from mission_es.domain.world import World
from mission_es.engine.claim import Claim
from mission_es.engine.watchdog import MAX_REST_MS
from mission_es.simulation.store import MemoryStore

MAX_VERDICT_DELAY_MS = 1_000
"""How long after its window, in observed time, a stuck worker may still be judged."""
MAX_DISPATCH_DELAY_S = MAX_REST_MS / 1000 + 2
"""How long a node may stay queued with no reason to wait."""
_CHARGED = (
    "vanished",
    "stalled",
    "hung",
    "spawn-failed",
    "repeating",
    "bad-request",
    "unknown-model",
    *REJECTIONS,
)


class Oracle:
    def __init__(self, store: MemoryStore) -> None:
        self.at_fault: set[tuple[str, int]] = set()
        """The attempts, by node id and number, whose workers misbehave and so may be charged."""
        self.alive: dict[str, Claim] = {}
        """By node id: the workers that are really running, whatever the log says."""
        self._store = store
        self._told: dict[str, Notice] = {}
        self._acknowledged: set[str] = set()
        self._could_run_since: dict[tuple[str, int], float] = {}
        store.checks.append(self._check)

    def expect(self, holds: object, otherwise: str) -> None:
        if not holds:
            self._store.violations.append(otherwise)

    def committed(self, claim: Claim) -> Node | None:
        """The claim's node as the store has it, if its dispatch is there."""
        node = self._store.world.nodes.get(claim.node.id)
        return node if node and len(node.attempts) >= claim.number else None

    def worker_starts(self, claim: Claim) -> None:
        id, unit = claim.node.id, claim.node.unit
        self.expect(self.committed(claim), f"a worker of {id} starts before its commit")
        self.expect(id not in self.alive, f"node {id} has two live workers")
        for other in (each.node for each in self.alive.values()):
            pairs = product(units.paths(unit), units.paths(other.unit))
            shared = any(commonpath(pair) in pair for pair in pairs)
            self.expect(not shared, f"the live workers of {other.id} and {id} share a unit")
        self.alive[id] = claim

    def told(self, notice: Notice) -> None:
        mission = self._store.world.missions.get(notice.mission)
        self.expect(notice.id not in self._acknowledged, f"notice {notice.id} is sent again")
        self.expect(
            mission and mission.notices.get(notice.id) == notice,
            f"notice {notice.id} is not one that the log holds",
        )
        self._told[notice.id] = notice

    def compare(self, live: World, now: int) -> None:
        """The engine's memory must equal the fold of the log. Call it when all is committed."""
        stored = self._store.world
        for id, mission in stored.missions.items():
            if id in live.missions:
                same = views.tree(live, live.missions[id], now) == views.tree(stored, mission, now)
                self.expect(same, f"mission {id} in memory differs from the fold of its log")
            else:
                self.expect(mission.settled, f"the engine has lost sight of mission {id}")

    def watch_queue(self, now: int, undisturbed_s: float | None) -> None:
        """A queued node must have a reason to wait, or else be dispatched soon.

        `undisturbed_s` is the present time, or None while a fault may keep the engine from acting.
        """
        world, before, self._could_run_since = self._store.world, self._could_run_since, {}
        if undisturbed_s is None:
            return
        for node in world.nodes.values():
            if node.status in ("ready", "interrupted") and not admission.waiting_for(
                world, node, now
            ):
                key = node.id, len(node.attempts)
                since = self._could_run_since[key] = before.get(key, undisturbed_s)
                idle_s = undisturbed_s - since
                self.expect(idle_s <= MAX_DISPATCH_DELAY_S, f"node {node.id} waits for nothing")

    def _check(self, record: e.Record) -> Iterator[str]:
        match event := record.event:
            case e.Dispatched():
                yield from self._check_dispatch(self._store.world.nodes[event.node], record.at)
            case e.Reclaimed():
                yield from self._check_reclaim(event)
            case e.Undelivered():  # no listener is away for as long as a notice is tried
                yield f"notice {event.notice} is given up, and nobody got it"
            case e.Notified():
                self._acknowledged.add(event.notice)
                if event.notice not in self._told:
                    yield f"notice {event.notice} counts as delivered, and nobody got it"

    def _check_dispatch(self, node: Node, at: int) -> Iterator[str]:
        mission = node.mission
        if node.question or at < (node.cooldown_until or at):
            yield f"node {node.id} is dispatched during a question or a cooldown"
        outage = self._store.world.engine.outages.get(node.provider or "")
        if outage and at < outage.until:
            yield f"node {node.id} is dispatched while its provider is paused"
        owner_looks_in = mission.paused and node.attach_wanted
        if budget.reached_limit(mission, mission.budget, at) and not owner_looks_in:
            yield f"node {node.id} is dispatched though the budget is spent"

    def _check_reclaim(self, event: e.Reclaimed) -> Iterator[str]:
        name = f"attempt {event.attempt} of node {event.node}"
        charged = event.cause in _CHARGED or set(event.counts) - {"uncharged"}
        if charged and (event.node, event.attempt) not in self.at_fault:
            yield f"{name} did nothing wrong, and is charged as {event.cause}"
        if event.verdict and (clocks := event.clocks):
            late_ms = max(
                clocks.idle_ms - clocks.stale_after_ms, clocks.round_ms - clocks.round_limit_ms
            )
            if not 0 < late_ms <= MAX_VERDICT_DELAY_MS:
                yield f"{name} is judged {late_ms} ms after its window"
