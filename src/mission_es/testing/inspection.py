"""The queries that `Scenario` and `Replay` share, for a test's assertions about a log."""

import os
from abc import ABC, abstractmethod
from typing import TypeVar, overload

from mission_es.audit.explain.view_types import WhyView
from mission_es.audit.export import replay
from mission_es.audit.export.incident import Incident, write
from mission_es.domain import events as e
from mission_es.domain import views
from mission_es.domain.refusal import Refusal
from mission_es.domain.scheduling import admission
from mission_es.domain.state import Node
from mission_es.domain.view_types import MissionView
from mission_es.domain.world import World

E = TypeVar("E", bound=e.Event)


class Inspection(ABC):
    """A `name` is a node's id or its title. Left out, it is `mission`."""

    mission: str | None = None

    @property
    @abstractmethod
    def records(self) -> list[e.Record]:
        """The log so far."""

    @property
    @abstractmethod
    def world(self) -> World:
        """The state that results from those records."""

    @property
    @abstractmethod
    def now(self) -> int:
        """Milliseconds since the epoch."""

    def node(self, name: str | None = None) -> Node:
        """The node's live state. If several nodes have that title, it is the newest."""
        nodes = self.world.nodes
        name = name or self.mission or ""
        found = nodes.get(name) or next(
            (n for n in reversed(nodes.values()) if n.title == name), None
        )
        if found is None:
            raise Refusal("not-found", f"No node has the id or the title {name!r:.80}.")
        return found

    def id(self, name: str | None = None) -> str:
        return self.node(name).id

    def show(self, name: str | None = None) -> MissionView:
        """What `mission show --json` prints."""
        return views.tree(self.world, self.node(name).mission, self.now)

    def waiting_for(self, name: str | None = None) -> admission.Waiting | None:
        return admission.waiting_for(self.world, self.node(name), self.now)

    def why(self, name: str | None = None) -> WhyView:
        """What `mission why --json` prints."""
        return replay.why(self.incident(name), node=self.id(name))

    def incident(self, name: str | None = None) -> Incident:
        incident = Incident.of(self.node(name).mission.id, self.records)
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
            for event in (record.event for record in self.records)
            if (isinstance(event, kind) if isinstance(kind, type) else kind in (None, event.name))
            and id in (None, getattr(event, "node", ""))
        ]
