"""The cluster as the engine uses it: its room, and the trees that run there."""

import asyncio
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from mission_es.config.settings import Settings
from mission_es.domain import events as e
from mission_es.domain.values import CapacityConfig, Evidence
from mission_es.engine.claim import Claim
from mission_es.engine.journal import Journal, log
from mission_es.engine.worker import Setback
from mission_es.processes.ray.link import Link, Machine
from mission_es.processes.ray.placement import Placement, Request, open_station
from mission_es.processes.ray.remote import RemoteTree
from mission_es.processes.ray.remote_supervisor import LEASE_S
from mission_es.processes.ray.tunnel import Tunnel
from mission_es.processes.supervisor import GRACE_S
from mission_es.processes.tree import StartError


class Cluster:
    """It is the engine's probe too, for what this machine has says nothing about the others."""

    has_memory_signal = False

    def __init__(self, settings: Settings) -> None:
        assert settings.ray_address
        self._settings = settings
        self._link = Link(settings.ray_address, settings.home / "engines" / "ray.log")
        self._placement = Placement(self._link, settings.reserve_after)
        self._latest: dict[Claim, RemoteTree] = {}

    async def join(self) -> CapacityConfig:
        await self._link.open()
        return self._room()

    async def leave(self) -> None:
        await self._link.close()

    def report_to(self, journal: Journal) -> None:
        """Record each change of the room from now on."""

        def resize() -> None:
            if not journal.stopped.done() and (room := self._room()) != journal.world.machine.room:
                journal.record(e.ENGINE, [e.Resized(room=room)])

        self._link.on_change = resize
        resize()

    def cores(self) -> float:
        return sum(machine.cpus for machine in self._link.machines)

    def free_memory(self) -> None:
        return None

    def pressure(self) -> None:
        return None

    async def start(
        self, claim: Claim, command: Sequence[str], environment: Mapping[str, str]
    ) -> RemoteTree:
        """Wait for room on a machine, and start a tree there. Call it inside `forgiving`."""
        station = await self._placement.place(claim, _home(claim))
        tree = self._latest[claim] = RemoteTree(
            station, claim.liveness.sample_interval_s, claim.liveness.busy
        )
        try:
            await tree.start(
                command,
                cwd=claim.setup.directory,
                env=environment,
                marker=claim.id,
                confirm=claim.builtin.confirm,
            )
        except StartError as error:
            raise StartError(
                f"{str(error).removesuffix('.')} (on {claim.setup.machine})."
            ) from None
        return tree

    @contextmanager
    def forgiving(self, claim: Claim) -> Iterator[None]:
        """Around a round: however it took the loss of its machine, that was nobody's fault."""
        try:
            yield
        except Setback as setback:
            if claim not in self._latest or not self._latest[claim].lost:
                raise
            output = setback.evidence.output if setback.evidence else None
            error = f"Contact with its machine, {claim.setup.machine}, was lost."
            raise Setback("restart", Evidence(error=error, output=output)) from None
        finally:
            self._latest.pop(claim, None)

    async def sweep(self, markers: Collection[str]) -> None:
        """End an earlier engine's trees. On a machine that does not answer, their leases do."""
        machines = [machine for machine in self._link.machines if machine.cpus]
        with suppress(TimeoutError):
            async with asyncio.timeout(LEASE_S + GRACE_S):
                await asyncio.gather(*(self._sweep(machine, markers) for machine in machines))

    async def _sweep(self, machine: Machine, markers: Collection[str]) -> None:
        try:
            station, _ = await open_station(self._link, Request(0, machine.id))
            tunnel = Tunnel(station, {}, leads=True)
            running = asyncio.create_task(tunnel.run())
            try:
                await tunnel.ask("sweep", markers=list(markers))
            finally:
                tunnel.close()
                await running
        except (ConnectionError, Setback):
            log.warning("Can't look for leftover workers on %s; waiting them out.", machine.name)
            await asyncio.Future()

    def _room(self) -> CapacityConfig:
        capacity = self._settings.capacity or max(self.cores(), 1)
        changes = {"capacity": capacity, "memory_floor": 0}
        return self._settings.model_copy(update=changes).room(None)


def _home(claim: Claim) -> str | None:
    """The machine that has the conversation which this claim wakes."""
    if claim.conversation is None:
        return None
    earlier = (each for each in reversed(claim.node.attempts) if each.machine)
    home = next((each.machine for each in earlier if each.conversation == claim.conversation), None)
    if home is None:
        raise Setback("wake-failed", Evidence(error="It did not begin on this cluster."))
    return home
