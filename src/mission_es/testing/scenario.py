"""Given, when, then: an owner's commands and questions, as plain calls on a virtual host."""

import os
from typing import TypeVar, overload

from mission_es.audit import replay
from mission_es.audit.incident import Incident, write
from mission_es.domain import admission, planting, views
from mission_es.domain import events as e
from mission_es.domain.refusal import Refusal
from mission_es.domain.requests import Child
from mission_es.domain.state import Node
from mission_es.domain.values import WorkerSpec, Workspace
from mission_es.engine.claim import Claim
from mission_es.engine.steering import Outcome
from mission_es.settings import MissionSettings
from mission_es.testing.functions import Duration
from mission_es.testing.host import EMBEDDED, PATIENCE, Host

E = TypeVar("E", bound=e.Event)


class Scenario(Host):
    """A `name` is a node's id or its title. Left out, it is the mission created last."""

    mission: str | None = None

    # When.

    def create(
        self,
        title: str = "Mission",
        description: str | None = None,
        context: str | None = None,
        *,
        unit: str | None = None,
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
            root=planting.plant(id, root, spec, limits, directory),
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

    def wait(self, name: str | None = None, within: Duration = PATIENCE) -> Outcome:
        """Run until the node has ended, and read its result."""
        return self.run(self.engine.wait(self.id(name)), within)

    def adjust(self, name: str | None, correction: str, *, replan: bool = False) -> None:
        self.run(self.engine.adjust(self.id(name), correction, replan=replan))

    def answer(self, name: str | None, text: str) -> None:
        self.run(self.engine.answer(self.id(name), text))

    def cancel(self, name: str | None = None, *, below: bool = False) -> None:
        self.run(self.engine.cancel(self.id(name), below=below))

    def pause(self, name: str | None = None) -> None:
        self.run(self.engine.pause(self.id(name)))

    def resume(self, name: str | None = None, **budget: object) -> None:
        """Takes a new `max_cost`, `max_tokens` or `deadline`."""
        self.run(self.engine.resume(self.id(name), owner=None, **budget))

    def retry(self, name: str | None = None) -> None:
        self.run(self.engine.retry(self.id(name)))

    def finish(self, name: str | None = None) -> None:
        self.run(self.engine.finish(self.id(name)))

    def delete(self, name: str | None = None) -> None:
        self.run(self.engine.delete(self.id(name)))

    def claim(self, name: str | None = None) -> Claim:
        """The claim of the node's live worker, to act in its place."""
        claim = self.runtime.dispatcher.claims.get(self.runtime.world.nodes[self.id(name)])
        assert claim, f"{self.node(name)} has no live worker."
        return claim

    # Then. All of it is read from what is committed, with or without an engine.

    def node(self, name: str | None = None) -> Node:
        """The node's state, which moves on with the log. Of several with one title, the newest."""
        nodes = self.store.world.nodes
        name = name or self.mission or ""
        found = nodes.get(name) or next(
            (n for n in reversed(nodes.values()) if n.title == name), None
        )
        if found is None:
            raise Refusal("not-found", f"No node has the id or the title {name!r:.80}.")
        return found

    def id(self, name: str | None = None) -> str:
        return self.node(name).id

    def show(self, name: str | None = None) -> views.View:
        """What `mission show --json` prints."""
        return views.tree(self.store.world, self.node(name).mission, self.now)

    def waiting_for(self, name: str | None = None) -> admission.Waiting | None:
        return admission.waiting_for(self.store.world, self.node(name), self.now)

    def why(self, name: str | None = None) -> views.View:
        """What `mission why --json` prints."""
        return replay.why(self.incident(name), node=self.id(name))

    def incident(self, name: str | None = None) -> Incident:
        incident = Incident.of(self.node(name).mission.id, self.store.records)
        incident.at = self.now
        return incident

    def export(self, path: str | os.PathLike[str], name: str | None = None) -> None:
        """Write what `mission export` would."""
        with open(path, "wb") as target:
            write(target, self.incident(name))

    def outcomes(self, name: str | None = None) -> list[str | None]:
        """How each attempt of the node ended; None for one that runs."""
        return [attempt.outcome for attempt in self.node(name).attempts]

    @overload
    def events(self, kind: type[E], of: str | None = None) -> list[E]: ...
    @overload
    def events(self, kind: str | None = None, of: str | None = None) -> list[e.Event]: ...
    def events(self, kind: object = None, of: str | None = None) -> object:
        """The whole log, or the events of one class or name, or those that name one node."""
        id = of and self.id(of)
        return [
            event
            for event in (record.event for record in self.store.records)
            if (isinstance(event, kind) if isinstance(kind, type) else kind in (None, event.name))
            and id in (None, getattr(event, "node", ""))
        ]
