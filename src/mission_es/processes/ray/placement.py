"""Getting an actor from Ray: what to ask for, and how to wait.

A node's weight is its CPU request. While it waits for Ray it shows as `running`, and is charged
nothing. A conversation is woken on the machine where it began. If that one has left or stays full,
a fresh worker takes over.
"""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from mission_es.domain.values import Cause, Evidence
from mission_es.engine.claim import Claim
from mission_es.engine.journal import log
from mission_es.engine.worker import Setback
from mission_es.processes.ray.actor import Actor
from mission_es.processes.ray.connection import ClusterConnection, Machine

MAX_TICK_S = 0.5
TRIES = 3
RETRY_PAUSE_S = 3


class Request(NamedTuple):
    cpus: float
    machine: str | None
    """Ray's id of the only machine that will do."""


def request(weight: float, machines: Sequence[Machine], home: str | None) -> Request | None:
    """None if the machine named `home` is gone.

    A node heavier than any machine takes the whole of the largest. While none has CPUs, it asks
    for its weight, so that a cluster that scales from nothing knows what to start.
    """
    if home is not None:
        machines = [each for each in machines if each.name == home and each.cpus]
        if not machines:
            return None
    largest = max(machines, key=lambda each: each.cpus, default=None)
    if largest is None or not largest.cpus:
        return Request(weight, None)
    return Request(min(weight, largest.cpus), None if home is None else largest.id)


class Placement:
    """Once a request has waited `patience_s`, Ray is asked for nothing else until it is met.

    A request for the machine that has a conversation is given up then, and a fresh worker follows.
    """

    def __init__(self, connection: ClusterConnection, patience_s: float) -> None:
        self._connection, self._patience_s = connection, patience_s
        self._overdue: set[Claim] = set()

    async def place(self, claim: Claim, home: str | None) -> Actor:
        """Wait for an actor. The round's clocks are restarted meanwhile, so the wait costs nothing.

        `home` names the only machine that will do: the one with the conversation to wake.
        """
        loop = asyncio.get_running_loop()
        overdue_at = loop.time() + self._patience_s
        tick_s = min(
            MAX_TICK_S, claim.liveness.sample_interval_s, claim.node.longest_round_ms / 4000
        )
        asked: Request | None = None
        asking: asyncio.Task[Actor | None] | None = None
        try:
            while True:
                claim.liveness.restart()
                if asking and asking.done():
                    answered, asking = asking, None
                    if actor := answered.result():
                        return actor
                wanted = request(claim.attempt.dispatch.weight, self._connection.machines, home)
                if wanted is None:
                    raise _setback("wake-failed", f"Its machine, {home}, has left the cluster.")
                if loop.time() > overdue_at and home:
                    raise _setback("wake-failed", f"Its machine, {home}, has had no room for it.")
                if asking and wanted != asked:
                    asking.cancel()
                    asking = None
                if asking and loop.time() > overdue_at and claim not in self._overdue:
                    self._overdue.add(claim)
                    log.warning("Ray has no room for node %s; others now wait.", claim.node.id)
                if not asking and self._connection.driver and self._has_turn(claim):
                    asked, asking = wanted, asyncio.create_task(self._ask(claim, wanted))
                await (asyncio.wait([asking], timeout=tick_s) if asking else asyncio.sleep(tick_s))
        finally:
            self._overdue.discard(claim)
            if asking:
                asking.cancel()
                asking.add_done_callback(_kill_if_placed)

    def _has_turn(self, claim: Claim) -> bool:
        return not self._overdue or claim in self._overdue

    async def _ask(self, claim: Claim, wanted: Request) -> Actor | None:
        """None if the connection broke meanwhile."""
        for tries_left in reversed(range(TRIES)):
            try:
                actor, claim.setup.machine = await create_actor(self._connection, wanted)
                return actor
            except ConnectionError:
                break
            except Setback as setback:
                if setback.cause != "restart" or not tries_left:
                    raise
            # The machine may have died. The next poll shows that, and the request then changes.
            await asyncio.sleep(RETRY_PAUSE_S)
        await asyncio.sleep(MAX_TICK_S)
        return None


async def create_actor(connection: ClusterConnection, wanted: Request) -> tuple[Actor, str]:
    """A new actor, and the name of its machine."""
    if connection.driver is None:
        raise ConnectionError("The cluster is out of reach.")
    actor = Actor(connection.driver)
    try:
        answer = await actor.create(wanted.cpus, wanted.machine)
        if "lost" in answer:
            raise _setback("restart", f"Ray could not start its worker: {answer['lost']}.")
        if "error" in answer:
            problem = f"The machine {answer['machine']} can't run mission-es as this one does"
            raise _setback("spawn-failed", f"{problem} ({answer['error']}).")
    except BaseException:
        actor.kill()
        raise
    return actor, answer["machine"]


def _kill_if_placed(asking: asyncio.Task[Actor | None]) -> None:
    """For an actor that arrived just as the wait for it was given up."""
    if not asking.cancelled() and not asking.exception() and (actor := asking.result()):
        actor.kill()


def _setback(cause: Cause, error: str) -> Setback:
    return Setback(cause, Evidence(error=error))
