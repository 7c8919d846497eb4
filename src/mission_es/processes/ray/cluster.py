"""The cluster as the engine uses it: its capacity, and the process trees that run there.

When a machine is lost, its rounds are taken back once their leases have run out, about 17 s later.
When the head is lost, every round is taken back after a minute, and nodes wait until a head answers
again. When the engine is lost, its workers end at once or with their leases, and the next engine
sweeps each machine first. Ray's memory monitor takes the place of the engine's.
"""

import asyncio
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from mission_es.config.settings import Settings
from mission_es.domain import events as e
from mission_es.domain.values import CapacityConfig, Evidence
from mission_es.engine.claim import Claim
from mission_es.engine.journal import Journal, log
from mission_es.engine.worker import Setback
from mission_es.processes.ray.connection import ClusterConnection, Machine
from mission_es.processes.ray.placement import Placement, Request, create_actor
from mission_es.processes.ray.remote_supervisor import LEASE_S
from mission_es.processes.ray.remote_tree import RemoteTree
from mission_es.processes.supervisor import GRACE_S
from mission_es.processes.tree import StartError


class Cluster:
    """Also the engine's `Probe`: the engine's own cores and memory don't limit remote workers."""

    has_memory_signal = False

    def __init__(self, settings: Settings) -> None:
        assert settings.ray_address
        self._settings = settings
        self._connection = ClusterConnection(
            settings.ray_address, settings.home / "engines" / "ray.log"
        )
        self._placement = Placement(self._connection, settings.reserve_after)
        self._trees: dict[Claim, RemoteTree] = {}
        """The latest tree of each round. A round may start several, one after the other."""

    async def join(self) -> CapacityConfig:
        await self._connection.open()
        return self._capacity()

    async def leave(self) -> None:
        await self._connection.close()

    def report_to(self, journal: Journal) -> None:
        """Record each change of the capacity from now on."""

        def resize() -> None:
            if (
                not journal.stopped.done()
                and (config := self._capacity()) != journal.world.engine.capacity_config
            ):
                journal.record(e.ENGINE, [e.Resized(room=config)])

        self._connection.on_poll = resize
        resize()

    def cores(self) -> float:
        return sum(machine.cpus for machine in self._connection.machines)

    def free_memory(self) -> None:
        return None

    def pressure(self) -> None:
        return None

    async def start(
        self, claim: Claim, command: Sequence[str], environment: Mapping[str, str]
    ) -> RemoteTree:
        """Wait for a machine, and start a tree there. Call it inside `losses_as_restart`."""
        actor = await self._placement.place(claim, _home(claim))
        tree = self._trees[claim] = RemoteTree(
            actor, claim.liveness.sample_interval_s, claim.liveness.busy
        )
        try:
            await tree.start(
                command,
                cwd=claim.setup.directory,
                env=environment,
                marker=claim.id + claim.setup.suffix,
                confirm=claim.builtin.confirm,
            )
        except StartError as error:
            raise StartError(
                f"{str(error).removesuffix('.')} (on {claim.setup.machine})."
            ) from None
        return tree

    @contextmanager
    def losses_as_restart(self, claim: Claim) -> Iterator[None]:
        """Wrap a round, so that a setback after the loss of its machine counts as `restart`."""
        try:
            yield
        except Setback as setback:
            if claim not in self._trees or not self._trees[claim].lost:
                raise
            output = setback.evidence.output if setback.evidence else None
            error = f"Contact with its machine, {claim.setup.machine}, was lost."
            raise Setback("restart", Evidence(error=error, output=output)) from None
        finally:
            self._trees.pop(claim, None)

    async def sweep(self, markers: Collection[str]) -> None:
        """End an earlier engine's trees. On a machine that does not answer, their leases do."""
        machines = [machine for machine in self._connection.machines if machine.cpus]
        with suppress(TimeoutError):
            async with asyncio.timeout(LEASE_S + GRACE_S):
                await asyncio.gather(*(self._sweep(machine, markers) for machine in machines))

    async def _sweep(self, machine: Machine, markers: Collection[str]) -> None:
        try:
            actor, _ = await create_actor(self._connection, Request(0, machine.id))
            try:
                await actor.call("sweep", list(markers))
            finally:
                actor.kill()
        except (ConnectionError, Setback):
            log.warning("Can't look for leftover workers on %s; waiting them out.", machine.name)
            await asyncio.Future()  # until `sweep` times out, by when their leases have ended

    def _capacity(self) -> CapacityConfig:
        capacity = self._settings.capacity or max(self.cores(), 1)
        changes = {"capacity": capacity, "memory_floor": 0}
        return self._settings.model_copy(update=changes).capacity_config(None)


def _home(claim: Claim) -> str | None:
    """The machine that has the conversation which this claim wakes."""
    if claim.conversation is None:
        return None
    earlier = (each for each in reversed(claim.node.attempts) if each.machine)
    home = next((each.machine for each in earlier if each.conversation == claim.conversation), None)
    if home is None:
        raise Setback("wake-failed", Evidence(error="It did not begin on this cluster."))
    return home
