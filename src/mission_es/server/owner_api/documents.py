"""The shapes of the main answers, for OpenAPI. Answers aren't checked against them as they go out;
the tests do that."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from mission_es.domain.commands import COMMANDS
from mission_es.domain.refusal import Code
from mission_es.domain.state import Status
from mission_es.domain.values import Budget, Permissions
from mission_es.server.owner_api.keys import Role


class Shape(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Problem(Shape):
    """A refusal, as RFC 9457 has it."""

    type: str
    title: str
    status: int
    code: Code
    """Stable, for programs."""
    detail: str
    """The cause, and what to do instead."""


class Timed(Shape):
    id: str
    title: str
    status: Status
    result: str | None
    """The head of a long result; `/result` has it whole."""
    troubled: bool
    queue_ms: int | None
    run_ms: int | None
    total_ms: int | None


class Summary(Timed):
    """A mission without its nodes."""

    had_trouble: bool
    paused: str | None
    """Why, if it is paused."""
    questions: int
    owner: str
    worker: str
    directory: str
    node_count: int
    unfinished: int
    tokens: int | None
    cost: float | None
    """In US dollars; null if no worker reported any."""
    read: bool
    archived: bool
    deleted: bool
    created_at: str
    ended_at: str | None
    position: int
    """Of its latest event. Pass it to a feed as `after`."""


class Waiting(Shape):
    """Why a queued node isn't running, with whatever else that reason can say."""

    reason: Literal[
        "capacity", "slot", "unit", "aging", "cooldown", "after",
        "paused", "provider", "owner", "stopping", "worker",
    ]  # fmt: skip
    words: str


class Question(Shape):
    question: str
    assumption: str | None
    """What the worker goes by without an answer. Null: it asks for a permission."""


class Node(Timed):
    children: list[str]
    parents: list[str]
    after: list[str]
    depth: int
    unit: str | None
    weight: float
    attempts: int
    failures: int
    stalls: int
    hangs: int
    spawn_failures: int
    last_problem: str | None
    waiting_for: Waiting | None
    question: Question | None


class Mission(Summary):
    branch: str | None
    budget: Budget | None
    nodes: list[Node]


class News(Mission):
    seen: int
    """Pass it back as `after`."""


class Outcome(Shape):
    id: str
    status: Status
    result: str


class Event(Shape):
    """Each type has further fields of its own."""

    position: int
    type: str
    at: str
    stream: str
    """The mission's id, or `engine`."""
    version: int


class Events(Shape):
    mission: str
    events: list[Event]
    next: int
    more: bool


class Why(Shape):
    """It has more evidence than is listed here."""

    id: str
    mission: str
    status: Status
    summary: str
    command: str
    """What to type next."""
    attempts: list[dict[str, Any]]


class Progress(Shape):
    unfinished: int
    unread: list[str]
    had_trouble: bool
    line: str


class Load(Shape):
    capacity: float
    used: float
    workers: int
    max_concurrent: int
    queued: int
    """Of the nodes that you can see."""
    memory_gate: Literal["open", "closed"]
    reserved_by: list[str]
    outages: list[dict[str, Any]]


class Choices(Shape):
    agents: list[str]
    default_agent: str | None
    commands: list[str]
    checks: list[str]
    directories: list[str]
    permissions: list[Permissions]
    max_cost: float | None
    max_tokens: int | None
    deadline: float | None
    """In seconds."""


class Me(Shape):
    name: str
    role: Role
    may_write: bool
    sees_all: bool
    choices: Choices


class Link(Shape):
    url: str
    expires_in_s: int


class Login(Shape):
    csrf_token: str


class Health(Shape):
    ok: bool


BY_ROUTE: dict[str, Any] = dict.fromkeys(COMMANDS, Summary) | {
    "create": Mission,
    "show": Mission,
    "watch": News,
    "list": list[Summary],
    "result": Outcome,
    "log": Events,
    "why": Why,
    "summary": Progress,
    "load": Load,
    "me": Me,
    "link": Link,
    "log_in": Login,
    "health": Health,
    "readiness": Health,
}
