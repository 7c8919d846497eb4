"""Getting a station from Ray: what to ask for, and how to wait."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from mission_es.domain.values import Cause, Evidence
from mission_es.engine.claim import Claim
from mission_es.engine.journal import log
from mission_es.engine.worker import Setback
from mission_es.processes.ray.link import Link, Machine
from mission_es.processes.ray.tunnel import Channel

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
    """After `patience_s` a worker reserves the cluster, and a conversation is given up."""

    def __init__(self, link: Link, patience_s: float) -> None:
        self._link, self._patience_s = link, patience_s
        self._overdue: set[Claim] = set()

    async def place(self, claim: Claim, home: str | None) -> Channel:
        """Wait for a station, with the round's clocks held at their start."""
        loop = asyncio.get_running_loop()
        overdue_at = loop.time() + self._patience_s
        tick_s = min(
            MAX_TICK_S, claim.liveness.sample_interval_s, claim.node.longest_round_ms / 4000
        )
        asked: Request | None = None
        asking: asyncio.Task[Channel | None] | None = None
        try:
            while True:
                claim.liveness.restart()
                if asking and asking.done():
                    answered, asking = asking, None
                    if station := answered.result():
                        return station
                wanted = request(claim.attempt.dispatch.weight, self._link.machines, home)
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
                if not asking and self._link.tunnel and self._has_turn(claim):
                    asked, asking = wanted, asyncio.create_task(self._ask(claim, wanted))
                await (asyncio.wait([asking], timeout=tick_s) if asking else asyncio.sleep(tick_s))
        finally:
            self._overdue.discard(claim)
            if asking:
                asking.cancel()
                asking.add_done_callback(_hang_up)

    def _has_turn(self, claim: Claim) -> bool:
        return not self._overdue or claim in self._overdue

    async def _ask(self, claim: Claim, wanted: Request) -> Channel | None:
        """None if the link broke meanwhile."""
        for tries_left in reversed(range(TRIES)):
            try:
                station, claim.setup.machine = await open_station(self._link, wanted)
                return station
            except ConnectionError:
                break
            except Setback as setback:
                if setback.cause != "restart" or not tries_left:
                    raise
            # Ray knows of a machine's end before the link does, and the request may change then.
            await asyncio.sleep(RETRY_PAUSE_S)
        await asyncio.sleep(MAX_TICK_S)
        return None


async def open_station(link: Link, wanted: Request) -> tuple[Channel, str]:
    """The way to a new station, and the name of its machine."""
    if link.tunnel is None:
        raise ConnectionError("The cluster is out of reach.")
    station = link.tunnel.open("place", **wanted._asdict())
    try:
        said = await station.hear()
        if "lost" in said:
            raise _setback("restart", f"Ray could not start its worker: {said['lost']}.")
        if said["error"]:
            problem = f"The machine {said['machine']} can't run mission-es as this one does"
            raise _setback("spawn-failed", f"{problem} ({said['error']}).")
    except BaseException:
        station.writer.close()
        raise
    return station, said["machine"]


def _hang_up(asking: asyncio.Task[Channel | None]) -> None:
    """For an answer that came as the wait was given up."""
    if not asking.cancelled() and not asking.exception() and (station := asking.result()):
        station.writer.close()


def _setback(cause: Cause, error: str) -> Setback:
    return Setback(cause, Evidence(error=error))
