"""What a worker function is given."""

from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Any, Protocol


@dataclass(slots=True)
class Conclusion:
    """How a child, or a node in `after`, ended. A failed node's result is why it failed."""

    id: str
    title: str
    status: str
    result: str


class EngineConnection(Protocol):
    """How a task calls its engine, from the same process or from another."""

    def prompt(self) -> str: ...
    def progress(self) -> None: ...
    def note(self, analysis: str) -> Awaitable[None]: ...
    def read(self, node: str) -> dict[str, Any]: ...


class Task:
    """One round of one node, as it stood when the round began."""

    def __init__(self, view: dict[str, Any], connection: EngineConnection) -> None:
        self.id: str = view["id"]
        self.mission: str = view["mission"]
        self.title: str = view["title"]
        self.description: str = view["description"]
        self.context: str | None = view["context"]
        self.unit: str | list[str] | None = view["unit"]
        self.depth: int = view["depth"]
        self.attempt: int = view["attempt"]
        self.notes: list[str] = view["notes"]
        self.corrections: list[str] = view["corrections"]
        self.children = [Conclusion(**child) for child in view["children"]]
        """Empty in a first round; in an aggregate round, every child that has ended."""
        self.after = [Conclusion(**first) for first in view["after"]]
        self.limits: dict[str, int] = view["limits"]
        """`max_children`, `max_depth` and `nodes_left`."""
        self._connection = connection

    def __repr__(self) -> str:
        return f"<Task {self.id} {self.title!r}, attempt {self.attempt}>"

    @property
    def prompt(self) -> str:
        """The task's goal, context, notes, corrections and results, as a prompt for a model."""
        return self._connection.prompt()

    def progress(self) -> None:
        """Say that real work is being done. Cheap enough to call in a loop.

        Raises a `Refusal` once the round has been taken back, which ends a plain function.
        """
        self._connection.progress()

    def note(self, analysis: str) -> Awaitable[None]:
        """Keep notes for later attempts. Await it in an `async def`; in a plain one, call it."""
        return self._connection.note(analysis)

    def read(self, node: str) -> dict[str, Any]:
        """Any node of this mission, with none of its texts truncated."""
        return self._connection.read(node)
