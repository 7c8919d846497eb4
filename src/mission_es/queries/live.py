"""Reads of a running engine's memory.

That memory can be ahead of the log. So each read builds its answer first, and returns it only once
everything that it shows is committed.
"""

import asyncio
from collections.abc import Iterator
from itertools import islice
from typing import Literal

from typing_extensions import TypedDict

from mission_es.domain import views, visibility
from mission_es.domain.quantities import instant
from mission_es.domain.state import QUEUED, Mission, Node
from mission_es.domain.values import OutageKind
from mission_es.domain.view_types import MissionView, WaitingView
from mission_es.engine.journal import Journal
from mission_es.engine.owner_commands import OwnerCommands

NEXT_IN_LINE = 200
"""How many queued nodes of a mission always count as changed."""


class MissionChanges(MissionView):
    """A mission with only the nodes that may have changed."""

    seen: int
    """Pass it back as `after`."""


class OutageView(TypedDict):
    provider: str
    kind: OutageKind
    until: str
    strikes: int
    detail: str


class LoadView(TypedDict):
    capacity: float
    used: float
    workers: int
    max_concurrent: int
    queued: int
    """It counts only the nodes that you can see."""
    memory_gate: Literal["open", "closed"]
    reserved_by: list[str]
    outages: list[OutageView]


async def show(engine: OwnerCommands, id: str, owner: str | None = None) -> MissionView:
    mission = (await engine.find(id, owner)).mission
    view = views.tree(engine.runtime.world, mission, engine.runtime.journal.now(), viewer=owner)
    return await engine.once_committed(view)


async def watch(
    engine: OwnerCommands, id: str, after: int, timeout_s: float, owner: str | None = None
) -> MissionChanges:
    world, journal = engine.runtime.world, engine.runtime.journal
    id = (await engine.find(id, owner)).id
    await wait_for_events(journal, after, timeout_s)
    mission = (await engine.find(id, owner)).mission
    view = views.tree(world, mission, journal.now(), changed_nodes(mission, after), owner)
    changes: MissionChanges = {**view, "seen": world.position}
    return await engine.once_committed(changes)


async def waiting_for(
    engine: OwnerCommands, id: str, owner: str | None = None
) -> WaitingView | None:
    node, runtime = await engine.find(id, owner), engine.runtime
    waiting = views.waiting_view(runtime.world, node, runtime.journal.now(), owner)
    return await engine.once_committed(waiting)


async def load(engine: OwnerCommands, owner: str | None = None) -> LoadView:
    """An owner sees how full the machine is, since that is why they wait, and their own queue."""

    def is_visible(node: Node) -> bool:
        return visibility.may_see(owner, node.mission.owner)

    state, used = engine.runtime.world.engine, engine.runtime.world.load
    queued = engine.runtime.queue.entries
    view: LoadView = {
        "capacity": state.capacity,
        "used": used.weight,
        "workers": used.workers,
        "max_concurrent": state.capacity_config.max_concurrent,
        "queued": len(queued) if owner is None else sum(map(is_visible, queued)),
        "memory_gate": "closed" if state.gate else "open",
        "reserved_by": [node.id for node in used.reservers if is_visible(node)],
        "outages": [
            {
                "provider": outage.provider,
                "kind": outage.kind,
                "until": instant(outage.until),
                "strikes": outage.strikes,
                # The provider's message may have been given to another owner's worker.
                "detail": outage.detail if owner is None else "",
            }
            for outage in state.outages.values()
        ],
    }
    return await engine.once_committed(view)


def changed_nodes(mission: Mission, after: int) -> Iterator[Node]:
    """The nodes whose view may have changed since the position `after`.

    Why a node waits changes with other nodes' events, so the first queued nodes always count.
    """
    nodes = mission.nodes.values()
    next_in_line = set(islice((node for node in nodes if node.status in QUEUED), NEXT_IN_LINE))
    return (node for node in nodes if node.position > after or node in next_in_line)


async def wait_for_events(
    journal: Journal, after: int, timeout_s: float | None, stop: asyncio.Event | None = None
) -> None:
    """Wait until an event past the position `after` is committed, the time is up or `stop` is set.

    It raises a `Refusal` if the engine stops first.
    """
    if journal.committed > after:
        return
    waits = [
        asyncio.ensure_future(w)
        for w in (journal.wait_past(after), *([stop.wait()] if stop else []))
    ]
    try:
        ended, _ = await asyncio.wait(waits, timeout=timeout_s, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for wait in waits:
            wait.cancel()
    for wait in ended:
        wait.result()
