"""The types of the JSON data that `views.py` builds. The OpenAPI document is generated from them.

To add a field to a view, add it here and in the function that builds the view.
"""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import ConfigDict, GetPydanticSchema, with_config
from typing_extensions import TypedDict

from mission_es.domain.state import Status
from mission_es.domain.status import MissionState


def _described_by(common_fields: type) -> GetPydanticSchema:
    """For a dict whose fields vary: OpenAPI lists the fields that every variant has."""
    return GetPydanticSchema(lambda _, handler: handler(common_fields))


_OPEN = ConfigDict(extra="allow", use_attribute_docstrings=True)


@with_config(_OPEN)
class WaitingReason(TypedDict):
    """Why a queued node isn't running. Each reason has further fields of its own.

    - `paused`, `owner`: it waits for the mission to be resumed, or for an answer.
    - `after`: for the nodes that it runs after.
    - `stopping`: for its last worker, or the one that created it, to end.
    - `cooldown`, `provider`: until the stated time, after a crash or in an outage.
    - `worker`: for an engine that has its kind of worker.
    - `unit`, `aging`: for the named node, which holds its unit or has reserved the machine.
    - `capacity`, `slot`: for free cores or memory, or for one of `max_concurrent` workers to end.
    """

    reason: Literal[
        "capacity", "slot", "unit", "aging", "cooldown", "after",
        "paused", "provider", "owner", "stopping", "worker",
    ]  # fmt: skip
    words: str


@with_config(_OPEN)
class EventEnvelope(TypedDict):
    """An event of the log. Each type has further fields of its own."""

    position: int
    type: str
    at: str
    stream: str
    """The mission's id, or `engine`."""
    version: int


WaitingView = Annotated[dict[str, Any], _described_by(WaitingReason)]
EventView = Annotated[dict[str, Any], _described_by(EventEnvelope)]


class _MissionOrNode(TypedDict):
    id: str
    title: str
    status: Status
    result: str | None
    """The head of a long result; `/result` has it whole."""
    troubled: bool
    queue_ms: int | None
    run_ms: int | None
    total_ms: int | None


class MissionSummary(_MissionOrNode):
    """A mission without its nodes. Its `status` is that of its root."""

    state: MissionState
    """The one word for the whole mission, which every display uses."""
    stopped_since: NotRequired[str]
    """Only in the state `stopped`: no engine is alive, and nothing has run since then."""
    caveats: list[str]
    """What qualifies `done`, such as "no change" or "2 failed nodes"."""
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
    """The position of its latest event. Pass it to a feed as `after`."""


class QuestionView(TypedDict):
    number: int
    """Pass it as `question` with the answer, which then can't reach a later question."""
    question: str
    assumption: str | None
    """What the worker goes by without an answer. Null: it asks for a permission."""


class NodeView(_MissionOrNode):
    children: list[str]
    parents: list[str]
    after: list[str]
    depth: int
    unit: str | list[str] | None
    weight: float
    attempts: int
    failures: int
    stalls: int
    hangs: int
    spawn_failures: int
    tokens: int | None
    cost: float | None
    """Of the node's own attempts, in US dollars; null if none reported any."""
    last_problem: str | None
    waiting_for: WaitingView | None
    question: QuestionView | None


class BudgetView(TypedDict):
    max_cost: float | None
    max_tokens: int | None
    deadline_ms: int | None


class TrialView(TypedDict):
    """How the set-up and the check did on the commit that the mission started from."""

    outcome: Literal["passed", "failed", "unable"]
    error: str | None


class CheckChangeView(TypedDict):
    """A test, check script or test setting that the work has changed."""

    path: str
    change: str
    node: str
    reason: str | None
    """What that node's worker said of it."""


class PullRequestView(TypedDict):
    """Both are null while it is still to be opened."""

    url: str | None
    error: str | None


class ReviewView(TypedDict):
    verdict: Literal["accepted", "disputed", "missing"]
    rounds: int
    findings: str | None


class LandingView(TypedDict):
    id: str
    branch: str
    """The owner's branch that has the work now, or the remote's that it was pushed to."""
    commit: str
    checked: bool
    """Whether a check was run on that commit just now."""
    already: bool
    """The branch had the work already, so nothing was done."""
    url: str | None
    """Of the pull request."""


class PlanItemView(TypedDict):
    title: str
    description: str
    after: list[int]
    """The siblings that must be done first, by their index."""
    items: list["PlanItemView"]


class DryRunView(TypedDict):
    title: str
    each: bool
    """Every top item would be a mission of its own."""
    items: list[PlanItemView]
    warning: str | None
    """Why it could not start yet, if no worker was named and no agent can run."""


class CleaningView(TypedDict):
    id: str
    title: str
    kept: str | None
    """Why nothing of this mission is removed. Null: all of it is."""


class MissionView(MissionSummary):
    """A mission with its nodes."""

    branch: str | None
    check_changes: list[CheckChangeView]
    budget: BudgetView | None
    pause_cause: str | None
    """`owner`, `budget`, `looping`, `plan`, `trial` or `environment`, while it is paused."""
    plan: str | None
    """The id of the plan that waits, by which an approval names it."""
    sandbox: bool
    synced_copy: bool
    """Its workers have a copy of its directory, which git doesn't track."""
    blocked: list[str]
    """The entries of `allow` that would have let through what the sandbox blocked."""
    trial: TrialView | None
    follows: str | None
    batch: list[str]
    """The missions that share its budget, itself among them. Empty if it is on its own."""
    review: ReviewView | None
    landed: str | None
    """The owner's branch on which it has landed."""
    pull_request: PullRequestView | None
    usage_pending: bool
    """It has ended, but an agent has yet to exit, and may still add to `tokens` and `cost`."""
    nodes: list[NodeView]


class ConclusionView(TypedDict):
    """How another node ended, with its whole result."""

    id: str
    title: str
    status: Status
    result: str | None


class AnswerView(TypedDict):
    question: str
    answer: str


class TaskLimits(TypedDict):
    max_children: int
    max_depth: int
    nodes_left: int


class TaskView(TypedDict):
    """A node with none of its texts truncated, as workers read it."""

    id: str
    mission: str
    title: str
    description: str
    context: str | None
    status: Status
    result: str | None
    unit: str | list[str] | None
    """A list if it has several paths."""
    weight: float
    depth: int
    attempt: int
    notes: list[str]
    corrections: list[str]
    answers: list[AnswerView]
    children: list[ConclusionView]
    after: list[ConclusionView]
    limits: TaskLimits
