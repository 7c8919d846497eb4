"""The types of the JSON data of `why` and `prompt`. OpenAPI is generated from them."""

from typing import Any

from typing_extensions import TypedDict

from mission_es.domain.state import Status
from mission_es.domain.values import Verdict
from mission_es.domain.view_types import WaitingView


class StatementView(TypedDict):
    text: str
    events: list[int]
    """The positions in the log of the events that show it."""


class FactView(StatementView):
    label: str


class AttemptView(StatementView):
    """How one attempt ended, on what evidence, and what it cost."""

    number: int
    outcome: str | None
    worker: str
    dispatched_at: str
    run_ms: int | None
    waited: dict[str, int]
    """Milliseconds in the queue, by waiting reason."""
    like_the_last: bool
    """It ended for the same cause and with the same error as the attempt before."""
    verdict: Verdict | None
    charged: list[str]
    """The node's counters that it raised."""
    evidence: dict[str, Any] | None
    clocks: dict[str, Any] | None
    denials: list[str]
    tokens: int | None
    cost: float | None
    conversation: str | None
    transcript: str | None
    facts: list[FactView]


class CorrectionView(StatementView):
    correction: str
    node: str
    read: bool
    read_by: int | None
    """The first attempt that read it."""


class TimedStatement(StatementView):
    at: str


class TimeSpent(StatementView):
    reason: str
    spent_ms: int


class NodeMention(StatementView):
    id: str
    status: Status


class NodeEvidence(TypedDict):
    id: str
    title: str
    status: Status
    troubled: bool
    waiting_for: WaitingView | None
    attempts: list[AttemptView]
    corrections: list[CorrectionView]
    meanwhile: list[TimedStatement]
    """What the owner and the engine did during the node's life."""
    time: list[TimeSpent]


class WhyView(NodeEvidence):
    mission: str
    summary: str
    cause: list[StatementView]
    next: StatementView
    command: str
    """What to type next."""
    purpose: str
    """What that command is for."""
    trail: list[NodeMention]
    """The way down from this node to the one that explains it."""
    origin: NodeEvidence | None
    """The node that explains this one, if that is another."""
    other_failures: list[NodeMention]
    more_failures: int


class PromptView(TypedDict):
    id: str
    attempt: int
    prompt: str
    events: list[int]
