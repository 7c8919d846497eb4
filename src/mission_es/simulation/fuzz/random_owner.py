"""An owner who gives random commands, and checks that each acknowledged one is committed."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from random import Random
from typing import Any

from mission_es.domain import events as e
from mission_es.domain.commands import Attach
from mission_es.domain.decide import new_node, plan
from mission_es.domain.decide.plan import PlanItem
from mission_es.domain.refusal import Refusal
from mission_es.domain.requests import Child
from mission_es.domain.state import Node
from mission_es.domain.values import EMBEDDED, Budget, Reviewer, WorkerSpec, Workspace
from mission_es.engine.owner_commands import OwnerCommands
from mission_es.queries import live
from mission_es.simulation.fuzz.oracle import Oracle
from mission_es.simulation.fuzz.random_worker import PROFILE, UNITS, WEIGHTS
from mission_es.simulation.host import VirtualHost

Command = Callable[[str], Awaitable[object]]

DIRECTORY = "/project"
HUGE_BUDGET: dict[str, Any] = {"max_cost": 1e6, "max_tokens": 10**9, "deadline": 10**8}
_BUDGETS = (Budget(max_cost=0.3), Budget(max_tokens=1_500), Budget(deadline_ms=60_000))
_WORKERS = (
    WorkerSpec(kind=EMBEDDED),
    WorkerSpec(kind="agent", target="first", provider="one"),
    WorkerSpec(kind="agent", target=PROFILE, provider="two", checks=("make test",)),
)
_CHANGES: tuple[dict[str, Any], ...] = (
    {"check": "make other"},
    {"agent": PROFILE},
    {"permissions": "read-only"},
    {"settings": {"max_failures": 4, "max_children": 3}},
)
_DELIVERIES = (
    e.Landed(by="local", into="main", commit="merged"),
    e.Pushed(by="local", branch="pushed", commit="tip", url="https://example.com/pull/1"),
    e.Cleaned(by="local"),
)


class RandomOwner:
    """Commands are begun and not waited for, so they race with each other and with faults."""

    def __init__(self, host: VirtualHost, oracle: Oracle, rng: Random, hands_on: bool) -> None:
        """`hands_on`: this owner also attaches to nodes, and lands, pushes and cleans."""
        self._host, self._oracle, self._rng = host, oracle, rng
        self._hands_on, self._count = hands_on, 0

    def create(self) -> None:
        rng, limits = self._rng, self._host.settings.limits()
        self._count += 1
        title, worker = f"mission {self._count}", rng.choice(_WORKERS)
        root = Child(title, title, unit=rng.choice(UNITS), weight=rng.choice(WEIGHTS))
        budget = rng.choice([*_BUDGETS, None, None, None, None])
        check = rng.choice(["make check", None, None, None])
        workspace = rng.choice([Workspace(repository=DIRECTORY, base="main"), None, None, None])
        if workspace and worker.kind == "agent":
            worker = worker.model_copy(update={"sandbox": True})
        reviewer = Reviewer(worker=_WORKERS[1], max_reviews=2) if workspace else None
        approve_plan = rng.random() < 0.15 or None
        parts = [PlanItem(Child("first", "first")), PlanItem(Child("then", "then"), after=[0])]
        items = rng.choice([[PlanItem(Child("group", "group"), parts)], [], [], [], []])

        async def create(engine: OwnerCommands) -> None:
            created = e.Created(
                root=new_node.create(await engine.new_id(), root, worker, limits, DIRECTORY),
                owner="local",
                directory=DIRECTORY,
                worker=worker,
                limits=limits,
                budget=budget,
                check=check,
                workspace=workspace,
                profiles={PROFILE: _WORKERS[-1]},
                reviewer=reviewer,
                approve_plan=approve_plan,
            )
            if items and limits.max_depth >= 3:
                await engine.runtime.ids.reserve(plan.count(items))
                nodes = plan.nodes(created, items, engine.runtime.ids.take)
                created = created.model_copy(update={"plan": nodes})
            await engine.begin(created)

        self._give(create(self._host.engine), e.Created)

    def steer(self) -> None:
        """Give one command, most often to a node in a state that allows it."""
        rng, engine = self._rng, self._host.engine
        self._count += 1
        words, replan = f"correction {self._count}", rng.random() < 0.4
        reply, raised = rng.choice(["yes", "no"]), rng.choice([{}, HUGE_BUDGET])

        def number(id: str) -> int | None:
            """Half of the answers name their question."""
            return self._host.store.world.nodes[id].question_number if replan else None

        change: dict[str, Any] = rng.choice(_CHANGES)
        closing: list[Command] = [
            engine.result,
            engine.finish,
            engine.delete,
            partial(live.show, engine),
        ]
        commands: list[tuple[Callable[[Node], object], Command, type[e.Event] | None]] = [
            (_unfinished, lambda id: engine.adjust(id, words, replan=replan), e.Corrected),
            (lambda n: n.awaited, lambda id: engine.adjust(id, words, replan=True), e.Corrected),
            (lambda n: n.awaited, lambda id: engine.cancel(id, below=True), None),
            (lambda n: _unfinished(n) and not n.parents, engine.pause, None),
            (_paused, lambda id: engine.resume(id, owner=None, **raised), None),
            (_paused, lambda id: engine.resume(id, owner=None, **HUGE_BUDGET), e.Resumed),
            (lambda n: n.status == "failed", engine.retry, e.Retried),
            (lambda n: n.question, lambda id: engine.answer(id, reply, number(id)), e.Answered),
            (lambda n: not n.parents, engine.cancel, e.Failed),
            (lambda n: n.mission.plan_waits and not n.parents, engine.approve, e.PlanApproved),
            (lambda n: _unfinished(n) and not n.parents, partial(engine.configure, **change), None),
            (_ended, rng.choice(closing), None),
        ]
        if self._hands_on:
            commands += [(_unfinished, lambda id: engine.execute(Attach(id)), e.Attached)] * 3
            commands += [(_has_work, partial(_deliver, engine), e.Cleaned)] * 3
        nodes, anything = list(self._host.store.world.nodes.values()), rng.random() < 0.15
        rng.shuffle(commands)
        if rng.random() < 0.5:  # a shared child is rare, so seldom miss the chance to detach one
            commands.insert(0, (_shares_a_child, lambda id: engine.cancel(id, below=True), None))
        for fits, command, kind in commands:
            if fitting := [node for node in nodes if anything or fits(node)]:
                self._give(command(rng.choice(fitting).id), kind)
                return

    def resume_all(self) -> None:
        for mission in self._host.store.world.missions.values():
            if mission.plan_waits:
                self._give(self._host.engine.approve(mission.id), e.PlanApproved)
            elif mission.paused:
                self._give(
                    self._host.engine.resume(mission.id, owner=None, **HUGE_BUDGET), e.Resumed
                )

    def _give(self, command: Awaitable[object], kind: type[e.Event] | None) -> None:
        """`kind` is an event that the command always records, unless it is refused."""
        records = self._host.store.records
        before = len(records)

        async def give() -> None:
            with suppress(Refusal):
                await command
                kept = kind is None or any(type(r.event) is kind for r in records[before:])
                self._oracle.expect(
                    kept, f"a command is acknowledged before it is committed: {kind}"
                )

        self._host.background(give())


async def _deliver(engine: OwnerCommands, id: str) -> None:
    """The simulator has no git, so only the events of landing, pushing and cleaning happen."""
    node = await engine.find(id)
    if not _ended(node):
        raise Refusal("not-finished", f"{id} has not ended.")
    engine.runtime.journal.record(id, list(_DELIVERIES))
    await engine.once_committed(None)


def _has_work(node: Node) -> bool:
    return _ended(node) and node.mission.branch is not None


def _unfinished(node: Node) -> bool:
    return not node.terminal


def _shares_a_child(node: Node) -> bool:
    return any(len(child.parents) > 1 for child in node.waits_on())


def _paused(node: Node) -> bool:
    return bool(node.mission.paused) and not node.parents


def _ended(node: Node) -> bool:
    return node.terminal and not node.parents
