"""Every kind of event. The log stores an event under its `topic`, so a class can be renamed.

Instants are milliseconds since the epoch. A stored event is never rewritten. An optional field
whose absence keeps the old meaning can simply be added. For any other change, raise the class's
`version` and add an upcaster to `store/upcasting.py`.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from mission_es.domain.commands import Interface
from mission_es.domain.values import (
    Baseline,
    Budget,
    CapacityConfig,
    Cause,
    CheckChange,
    Clocks,
    Evidence,
    Excerpt,
    Kept,
    Limits,
    NewNode,
    Outage,
    OutageKind,
    PlannedNode,
    Reuse,
    Reviewer,
    Value,
    Verdict,
    WorkerSpec,
    Workspace,
)

ENGINE = "engine"
"""The stream of the engine itself. Every other stream is named by its mission."""

BY_TOPIC: dict[str, type["Event"]] = {}


class Event(Value):
    """A subclass that is given a `name` can be stored. One without is only a base class."""

    name: ClassVar[str]
    topic: ClassVar[str]

    def __init_subclass__(cls, name: str = "", version: int = 1, **options: Any) -> None:
        super().__init_subclass__(**options)
        if name:
            cls.name, cls.topic = name, f"{name}.v{version}"
            BY_TOPIC[cls.topic] = cls


@dataclass(slots=True)
class Record:
    """An event in its place in the log."""

    position: int
    """Counts the whole log from 1, without gaps."""
    stream: str
    version: int
    """Counts the stream from 1."""
    at: int
    event: Event

    # The names under which the eventsourcing library knows a domain event.
    @property
    def originator_id(self) -> str:
        return self.stream

    @property
    def originator_version(self) -> int:
        return self.version


# The owner's commands, and notices.


class Commanded(Event):
    """The base of the events that a command can record. Each has a field `by`, for who gave it.

    That is an owner's name, or `local` for the operator.
    """

    via: Interface | None = None
    """The interface that it came through. Absent if the engine itself decided, and in old logs.
    `cli` and `mcp` are the client's own word."""


class Created(Event, name="created"):
    """The first event of a mission's stream. It holds the settings that the mission keeps."""

    root: NewNode
    owner: str
    directory: str
    worker: WorkerSpec
    limits: Limits
    budget: Budget | None = None
    check: Excerpt | None = None
    workspace: Workspace | None = None
    synced_copy: bool | None = None
    """Git doesn't track the directory, so confined workers get a copy that is synced with it."""
    guidance: Excerpt | None = None
    profiles: dict[str, WorkerSpec] | None = None
    """The workers that a child may name."""
    fallback: tuple[WorkerSpec, ...] | None = None
    """The agents that take over, in this order, while a node's own provider is paused."""
    request_key: str | None = None
    request_digest: str | None = None
    """A hash of the request that came with `request_key`, to tell a repeat from another one."""
    follows: str | None = None
    """The ended mission that this one follows up."""
    plan: tuple[PlannedNode, ...] | None = None
    """The nodes below the root that the owner gave, each parent before its children."""
    batch: tuple[str, ...] | None = None
    """The missions that were created together, this one among them. They share the budget."""
    approve_plan: bool | None = None
    """No child starts until the owner has approved the root's plan."""
    reviewer: Reviewer | None = None
    pull_request: bool | None = None
    """Once it is done, its branch is pushed and a pull request is opened."""
    via: Interface | None = None


class Reconfigured(Commanded, name="reconfigured"):
    """The owner changed settings. These replace the fields of the same names in `Created`."""

    by: str
    worker: WorkerSpec
    limits: Limits
    budget: Budget | None = None
    check: Excerpt | None = None
    profiles: dict[str, WorkerSpec] | None = None


class PlanApproved(Commanded, name="plan-approved"):
    """The root's children may start."""

    by: str


class Attached(Commanded, name="attached"):
    """The owner takes over the node's next round, at a terminal."""

    node: str
    by: str


class Landed(Commanded, name="landed"):
    """The owner's branch `into` has the mission's work, since `commit`."""

    by: str
    into: Excerpt
    commit: str


class Pushed(Commanded, name="pushed"):
    """`commit` is on the remote's `branch`, with a pull request at `url`. Or else an `error`."""

    by: str
    branch: str | None = None
    commit: str | None = None
    url: Excerpt | None = None
    error: Excerpt | None = None


class Cleaned(Commanded, name="cleaned"):
    """The mission's refs, copies and private files have been removed."""

    by: str


class Corrected(Commanded, name="corrected"):
    """The owner's instruction for `node` and all below it."""

    node: str
    text: str
    by: str


class Detached(Commanded, name="detached"):
    """`node` stops waiting for a shared child, which goes on for another parent."""

    node: str
    child: str
    by: str


class Retried(Commanded, name="retried"):
    """The owner retried `node`, which makes it and the other failed nodes in `reopened` ready."""

    node: str
    reopened: tuple[str, ...]
    by: str


class Paused(Commanded, name="paused"):
    """Nothing of the mission runs until `Resumed`.

    It is paused by the `owner`, for its `budget`, because a node is `looping`, because its `trial`
    could not start, for lack of its `environment`, or until its `plan` is approved.
    """

    cause: Literal["owner", "budget", "looping", "trial", "environment", "plan"]
    reason: str
    node: str | None = None
    by: str | None = None


class Resumed(Commanded, name="resumed"):
    """Ends a pause, replaces the budget, or both."""

    by: str
    budget: Budget | None = None


class Answered(Commanded, name="answered"):
    """The node's question is settled, and the node is queued again."""

    node: str
    text: str
    granted: bool | None = None
    """For a permission: whether it was given."""
    by: str | None = None
    """None: nobody answered in time."""


class ResultRead(Commanded, name="result-read"):
    """The owner has read the mission's result."""

    by: str


class Archived(Commanded, name="archived"):
    """The mission leaves the default list."""

    by: str


class Deleted(Commanded, name="deleted"):
    """The mission is hidden. Its events stay."""

    by: str


class Erasing(Commanded, name="erasing"):
    """The mission's texts are to be erased. Until `Erased`, its stored events may be rewritten."""

    by: str


class Erased(Event, name="erased"):
    """Every earlier event of the mission now has placeholders for its texts."""


class Notified(Event, name="notified"):
    """The notice with this id has been delivered, and so have the mission's earlier ones.

    It is also recorded if there was nobody to tell.
    """

    notice: str


class Undelivered(Event, name="undelivered"):
    """The notice did not reach every listener, and is not tried again. Nor are earlier ones."""

    notice: str
    error: Excerpt


# Admission.


class Reserved(Event, name="reserved"):
    """The node has waited so long that no later node may be dispatched ahead of it."""

    node: str
    waited_ms: int


class Dispatched(Event, name="dispatched"):
    """The node is bound to a worker, which is started once this event is committed."""

    node: str
    attempt: int
    weight: float
    load: float
    """The sum of the weights that were running already."""
    capacity: float
    waited: dict[str, int] | None = None
    """Milliseconds in the queue, by waiting reason."""
    conversation: str | None = None
    """The conversation to wake. None: a fresh worker starts."""
    review: bool | None = None
    """The round merges and checks a proposed result."""
    fallback: WorkerSpec | None = None
    """The agent that takes this round, since the node's own provider is paused."""


# During a round.


class AttemptEvent(Event):
    """The base of the events about one attempt. `attempt` is its number, counted from 1."""

    node: str
    attempt: int


class Started(AttemptEvent, name="started"):
    """The worker is up."""

    pid: int | None = None
    conversation: Excerpt | None = None
    transcript: Excerpt | None = None
    machine: Excerpt | None = None
    """The machine of the cluster that it runs on."""


class BaselineRecorded(AttemptEvent, name="baseline-recorded"):
    """The worker has received its prompt."""

    baseline: Baseline


class CorrectionsRead(AttemptEvent, name="corrections-read"):
    """The worker has now been told the node's first `count` corrections."""

    count: int


class Noted(AttemptEvent, name="noted"):
    """The worker's analysis, which is kept for later attempts."""

    lines: tuple[str, ...]


class Progressed(AttemptEvent, name="progressed"):
    """The first real output after a hang, which ends the node's row of hangs."""


class Measured(AttemptEvent, name="measured"):
    """The worker's measured use of cores changes the weight that it counts for."""

    weight: float


class Used(AttemptEvent, name="used"):
    """The attempt's totals so far. What the worker doesn't report is absent, not zero."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None

    @property
    def tokens(self) -> int | None:
        if self.input_tokens is None and self.output_tokens is None:
            return None
        return (self.input_tokens or 0) + (self.output_tokens or 0)


class Denied(AttemptEvent, name="denied"):
    """The worker was refused a permission, or the sandbox blocked it."""

    action: Excerpt
    access: Excerpt | None = None
    """If the sandbox blocked it: the entry of `allow` that would let it through."""


class TrialEnded(Event, name="trial-ended"):
    """The set-up and the checks have run on the commit that the mission starts from."""

    outcome: Literal["passed", "failed", "unable"]
    """`unable`: the set-up failed, or a check could not even start."""
    evidence: Evidence | None = None
    blocked: tuple[Excerpt, ...] = ()
    """The entries of `allow` for what the sandbox blocked meanwhile."""


class OutageReported(Event, name="outage-reported"):
    """The owner is to hear of an outage that keeps `node` from its provider.

    Credit or quota has run out, or the outage has lasted over 15 minutes.
    """

    node: str
    outage: Outage


class WorkSaved(AttemptEvent, name="work-saved"):
    """The attempt's work is safe under a git ref."""

    ref: str
    commit: str
    merged: bool = False
    empty: bool | None = None
    """If merged: the branch has no change at all. If not: the commit has none that it lacks."""
    left: tuple[Kept, ...] | None = None
    """All else that the node has left by now."""
    check_changes: tuple[CheckChange, ...] | None = None
    """All that are on the mission's branch by now. None: the same as before."""


# A round ends.


class Ending(AttemptEvent):
    """The base of the events that end a round."""

    worker_ended: bool = False
    """False: the worker's process lives on, and holds its weight and unit until `Released`."""
    clocks: Clocks | None = None
    """Absent if the engine didn't watch the round, or it took under a tenth of a second."""


class Submitted(Ending, name="submitted"):
    """The node is done."""

    result: str
    accepted: bool | None = None
    """For a reviewer's result: whether it accepts the work."""
    unchanged: bool | None = None
    """For a root agent in place: no file of its directory has changed since the mission began."""


class ReviewRequested(Ending, name="review-requested"):
    """The root's `result` is merged and has passed its checks. A new child is to review it."""

    result: str
    reviewer: NewNode


class Proposed(Ending, name="proposed"):
    """A result that counts once it is merged and its checks pass."""

    result: str
    unchanged: bool | None = None
    """As in `Submitted`."""


class Decomposed(Ending, name="decomposed"):
    """The node is split. Each child is a new node, or names one that is reused."""

    children: tuple[NewNode | Reuse, ...]


class GaveUp(Ending, name="gave-up"):
    """The worker gives up, and the node fails at once."""

    reason: str


class Asked(Ending, name="asked"):
    """The round ends with a question for the owner, which times out at `until`."""

    question: str
    assumption: str | None = None
    """What the worker will go by if nobody answers. None: it asks for a permission."""
    until: int
    access: Excerpt | None = None
    """If it asks to cross the sandbox: the entry of `allow` that a yes adds to the mission."""


class Reclaimed(Ending, name="reclaimed"):
    """The engine takes the round back, and the node is queued again."""

    cause: Cause
    evidence: Evidence | None = None
    verdict: Verdict | None = None
    outage: OutageKind | None = None
    crashed: bool | None = None
    """For the cause `restart`: the engine crashed, or the worker's machine was lost."""
    cooldown_until: int | None = None
    remembered: bool = False
    """The attempt's conversation may be woken again."""

    @property
    def counts(self) -> tuple[str, ...]:
        """The node's counters that rise by one."""
        return ("uncharged",) if self.crashed else _COUNTS.get(self.cause, ())


_COUNTS: dict[Cause, tuple[str, ...]] = {
    "vanished": ("failures",),
    "stalled": ("failures", "stalls"),
    "hung": ("hangs", "uncharged"),
    "spawn-failed": ("spawn_failures",),
    "check-failed": ("failures",),
    "conflict": ("uncharged",),
    "refused": ("failures",),
    "unconfirmed": ("uncharged",),
    "copy-lost": ("uncharged",),
    "repeating": ("failures",),
    "bad-request": ("failures",),
    "unknown-model": ("failures",),
}


class Failed(Commanded, name="failed"):
    """The node fails for a reason other than its worker giving up."""

    node: str
    cause: Literal["cancelled", "failures", "failed-starts", "prerequisite"]
    reason: str
    prerequisite: str | None = None
    cancel: int | None = None
    """Identifies the cancel that failed the node, so that a retry can reopen all of its nodes."""
    by: str | None = None


class Abandoned(AttemptEvent, name="abandoned"):
    """The worker can't be stopped. Its weight and slot are freed, but its unit stays held."""


class Released(AttemptEvent, name="released"):
    """A worker that outlived its round has ended."""


# The engine's own stream.


class EngineStarted(Event, name="engine-started"):
    """Restates all of the engine's state, so that nothing before it needs to be read."""

    store: str
    room: CapacityConfig
    kinds: tuple[str, ...]
    """The kinds of worker that this engine can supply."""
    outages: tuple[Outage, ...] = ()
    release: str = ""


class EngineStopped(Event, name="engine-stopped"):
    """The engine ended in good order."""


class ConnectionLost(Event, name="connection-lost"):
    """The engine may have lost the writer's lock. Committing this proves that it has it again."""


class Resized(Event, name="resized"):
    """The capacity has changed, as when a machine joins the cluster."""

    room: CapacityConfig


class Imported(Event, name="imported"):
    """The next `events` events are one mission's, as another store recorded them."""

    events: int


class GapObserved(Event, name="gap-observed"):
    """The engine could not watch its workers: the clock jumped, or the store was away."""

    gap_ms: int
    """Time that counts against no worker. Negative if the clock was set back."""
    cause: Literal["clock", "store"]


class GateClosed(Event, name="gate-closed"):
    """Free memory is below the floor, so nothing is dispatched until `GateOpened`."""

    free_memory: int | None = None
    """None: the probe could not tell."""


class GateOpened(Event, name="gate-opened"):
    """There is enough free memory again."""

    free_memory: int | None = None


class Narrowed(Event, name="narrowed"):
    """Sustained pressure on the CPU or the memory changes how much of the capacity is used."""

    share: float
    """The part of the capacity that may be used under this pressure; 1 lifts the restriction."""
    pressure: float


class ProviderPaused(Event, name="provider-paused"):
    """A provider's workers wait until the time that `outage` states."""

    outage: Outage


class ProviderRecovered(Event, name="provider-recovered"):
    """The provider answers again."""

    provider: str
