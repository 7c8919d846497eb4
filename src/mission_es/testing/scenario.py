"""`Scenario`: the real engine on virtual time, driven by plain synchronous calls."""

from collections.abc import Sequence
from typing import Any

from mission_es.config.settings import MissionSettings
from mission_es.domain import events as e
from mission_es.domain.commands import Command, CommandMethods
from mission_es.domain.decide import new_node
from mission_es.domain.refusal import Refusal
from mission_es.domain.requests import Child
from mission_es.domain.values import EMBEDDED, WorkerSpec, Workspace
from mission_es.domain.world import World
from mission_es.engine.claim import Claim
from mission_es.engine.owner_commands import Outcome
from mission_es.simulation.functions import Duration
from mission_es.simulation.host import DEFAULT_TIMEOUT, VirtualHost
from mission_es.testing.inspection import Inspection


class Scenario(VirtualHost, Inspection, CommandMethods):
    """An engine with plain, synchronous calls, in which time passes only when you ask.

    A `name` is a node's id or its title. Left out, it is the mission created last. It also works in
    an `async def` test, but runs its own event loop. A worker that is a plain function waits with
    `mission_es.testing.sleep("10m")`. While a worker keeps a thread, a process or a socket busy,
    time passes no faster than really.

    time        advance, until, settle, wait
    the owner   create, adjust, answer, pause, resume, cancel, retry, finish, delete
    the engine  crash, stop, restart
    the host    sleep_host, freeze, set_clock_back, probe.free_bytes, probe.stalled_percent
    the store   store.away, store.lost_answers, store.latency_s
    questions   node, show, why, waiting_for, outcomes, events, notices, export
    """

    @property
    def records(self) -> list[e.Record]:
        return self.store.records

    @property
    def world(self) -> World:
        """What is committed. The engine's own state is `runtime.world`."""
        return self.store.world

    def create(
        self,
        title: str = "Mission",
        description: str | None = None,
        context: str | None = None,
        *,
        unit: str | Sequence[str] | None = None,
        weight: float | None = None,
        round_limit: Duration | None = None,
        worker: str | WorkerSpec = EMBEDDED,
        provider: str | None = None,
        workspace: Workspace | None = None,
        directory: str = "/project",
        owner: str = "local",
        **settings: object,
    ) -> str:
        """Start a mission and return its id. `worker` is a kind; `settings` are its own."""
        if foreign := settings.keys() - MissionSettings.model_fields.keys():
            raise Refusal("bad-setting", f"{min(foreign)} is not a setting of one mission.")
        own = self.settings.changed(settings)
        spec = WorkerSpec(kind=worker, provider=provider) if isinstance(worker, str) else worker
        root = Child(title, description or title, context, unit, weight, round_limit)
        id, limits = self.run(self.engine.new_id()), own.limits()
        created = e.Created(
            root=new_node.create(id, root, spec, limits, directory),
            owner=owner,
            directory=directory,
            worker=spec,
            limits=limits,
            budget=own.budget(),
            check=own.check,
            workspace=workspace,
            guidance=own.guidance,
        )
        self.mission = id
        return self.run(self.engine.begin(created)).id

    def wait(self, name: str | None = None, within: Duration = DEFAULT_TIMEOUT) -> Outcome:
        """Run until the node has ended, and read its result."""
        return self.run(self.engine.wait(self.id(name)), within)

    def execute(self, command: Command) -> None:
        """Give one of the owner's commands. `pause(name)` and its siblings are short for this."""
        self.run(self.engine.execute(command))

    def _call_command(
        self, kind: type[Command], /, name: str | None = None, *arguments: Any, **keywords: Any
    ) -> None:
        self.execute(kind(self.id(name), *arguments, **keywords))

    def claim(self, name: str | None = None) -> Claim:
        """The claim of the node's live worker, to act in its place."""
        claim = self.runtime.dispatcher.claims.get(self.runtime.world.nodes[self.id(name)])
        assert claim, f"{self.node(name)} has no live worker."
        return claim
