"""The state of a mission at one position of its log. Only `evolve` changes it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from types import MappingProxyType
from typing import Literal, NamedTuple

from mission_es.domain import events as e
from mission_es.domain.text import identity
from mission_es.domain.transitions import IN_REVIEW, AttemptState, MissionState, NodeState
from mission_es.domain.values import Baseline, Budget, CheckChange, Limits, Unit, WorkerSpec

Status = Literal["ready", "running", "blocked", "interrupted", "done", "failed"]
"""What users see of a node's state. `transitions.py` has the states themselves."""

STATUS: dict[NodeState, Status] = {
    "ready": "ready",
    "asking": "ready",
    "proposed": "ready",
    "review-asking": "ready",
    "interrupted": "interrupted",
    "review-interrupted": "interrupted",
    "running": "running",
    "reviewing": "running",
    "blocked": "blocked",
    "blocked-asking": "blocked",
    "done": "done",
    "failed": "failed",
}

QUEUED: frozenset[Status] = frozenset({"ready", "interrupted"})
TERMINAL: frozenset[Status] = frozenset({"done", "failed"})

REVIEW = "review"
"""The kind of worker that merges and checks a proposed result."""


class Note(NamedTuple):
    text: str
    attempt: int
    author: str | None
    """The conversation that wrote it."""


class Correction(NamedTuple):
    text: str
    node: str
    """Where the owner made it: the node that carries it, or one above."""


Figures = Mapping[str, int | float | str | None]


class Notice(NamedTuple):
    """Something that the owner, or a listener, is told."""

    id: str
    kind: str
    mission: str
    node: str
    text: str
    at: int
    figures: Figures = MappingProxyType({})
    """The numbers in its text, such as `failures` or `cost`, for a program to read."""


@dataclass(slots=True, eq=False)
class Attempt:
    """One dispatch of a node. A worker holds the claim while its attempt is the open one."""

    number: int
    dispatch: e.Dispatched
    dispatched_at: int
    version: int
    """The version of the mission's stream at which it was dispatched."""
    weight: float
    """What it counts for in admission: the declared weight, or more if it was measured higher."""
    conversation: str | None = None
    baseline: Baseline | None = None
    corrections_read: int = 0
    attached: bool = False
    """The owner has this round, and not the node's worker."""
    transcript: str | None = None
    pid: int | None = None
    machine: str | None = None
    noted: bool = False
    """Its worker has written a note, which it must before it may decompose."""
    usage: e.Used | None = None
    denials: tuple[str, ...] = ()
    outcome: str | None = None
    """How the round ended: `submitted`, `decomposed`, a cause of taking back, and so on."""
    ending: e.Ending | e.Failed | None = None
    ended_at: int | None = None
    state: AttemptState = "open"

    @property
    def alive(self) -> bool:
        """Its worker has not ended, though its round may have."""
        return self.state != "ended"

    @property
    def abandoned(self) -> bool:
        return self.state == "abandoned"


@dataclass(slots=True, eq=False, repr=False)
class Node:
    id: str
    mission: Mission
    order: int
    """Sorts all nodes of the store, oldest first, and siblings in the order given."""
    title: str
    description: str
    contexts: tuple[str, ...]
    unit: Unit | None
    weight: float
    round_limit_ms: int | None
    worker: WorkerSpec
    depth: int
    created_at: int
    queued_at: int
    parents: tuple[Node, ...]
    """The first created this node, and the others reused it."""
    corrections: tuple[Correction, ...]
    """Its own and its ancestors'. New ones are only appended, so a count says which were read."""
    created_by: Attempt | None = None
    """The parent's attempt that created it."""
    state: NodeState = "ready"
    status: Status = "ready"
    """Always `STATUS[state]`. It is a field because it is read far more often than it changes."""
    children: tuple[Node, ...] = ()
    awaited: int = 0
    """How many children it still waits for."""
    detached: tuple[Node, ...] = ()
    """Shared children that it no longer waits for, since the owner cancelled below it."""
    after: tuple[Node, ...] = ()
    followers: tuple[Node, ...] = ()
    """The siblings that run `after` it."""
    notes: tuple[Note, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    live: Attempt | None = None
    """The attempt whose worker has not ended."""
    resumable: Attempt | None = None
    """The attempt whose conversation may be woken."""
    failures: int = 0
    stalls: int = 0
    hangs: int = 0
    spawn_failures: int = 0
    uncharged: int = 0
    """Rounds that came to nothing without counting as failures. Too many pause the mission."""
    trouble_told: bool = False
    """The notice that it is troubled has been raised, and is not raised again."""
    cooldown_until: int | None = None
    reserved: bool = False
    """It has waited so long that no later node may be dispatched ahead of it."""
    attach_wanted: bool = False
    """Its next round is the owner's."""
    proposal: str | None = None
    """The result that its worker handed in, until a review round accepts or rejects it."""
    question: e.Asked | None = None
    question_number: int = 0
    """Of its latest question. A mission's questions are numbered from 1."""
    answer_by: int = 0
    """When its open question times out. Each pause of the mission moves that on."""
    question_lapsed: bool = False
    """A question of its own ended unanswered, and no later one has been answered."""
    answers: tuple[tuple[e.Asked, e.Answered], ...] = ()
    saved: e.WorkSaved | None = None
    result: str | None = None
    failure: e.Failed | e.GaveUp | None = None
    ended_at: int | None = None
    ended_version: int = 0
    position: int = 0
    """Of the latest event that touched it."""

    def __repr__(self) -> str:
        return f"<Node {self.id} {self.status} {self.title[:40]!r}>"

    @property
    def terminal(self) -> bool:
        return self.status in TERMINAL

    @property
    def cancelled(self) -> bool:
        return isinstance(self.failure, e.Failed) and self.failure.cause == "cancelled"

    @property
    def is_reviewer(self) -> bool:
        return self in self.mission.reviews

    @property
    def accepted(self) -> bool | None:
        """A reviewer's verdict, once it has given one."""
        ending = self.attempts[-1].ending if self.attempts else None
        return ending.accepted if isinstance(ending, e.Submitted) else None

    @property
    def parked(self) -> bool:
        """The conversation that may be woken ended its round itself, and expects to go on."""
        return self.resumable is not None and not isinstance(self.resumable.ending, e.Reclaimed)

    @property
    def has_unmerged_work(self) -> bool:
        return self.saved is not None and not (self.saved.merged or self.saved.empty)

    @property
    def wants_to_keep_unit(self) -> bool:
        """It waits for an answer or a review, with edits that others in its unit would not see."""
        return (
            self.has_unmerged_work
            and self.status in QUEUED
            and not self.mission.paused
            and isinstance(self.attempts[-1].ending, e.Asked | e.Proposed)
        )

    @property
    def troubled(self) -> bool:
        limits = self.mission.limits
        return (
            self.stalls >= limits.troubled_stalls
            or self.hangs >= limits.troubled_hangs
            or self.failures >= limits.troubled_failures
            or self.spawn_failures >= limits.troubled_failed_starts
            or (bool(self.attempts) and self.attempts[-1].state == "abandoned")
        )

    @property
    def checks(self) -> tuple[str, ...]:
        check = self.mission.created.check
        return (*self.worker.checks, check) if check and not self.parents else self.worker.checks

    @property
    def worker_kind(self) -> str:
        """The kind of worker that its next round needs."""
        return REVIEW if self.state in IN_REVIEW else self.worker.kind

    @property
    def provider(self) -> str | None:
        """The provider that its running round uses, or that its next one needs."""
        if self.state in IN_REVIEW:
            return None
        fallback = self.attempts[-1].dispatch.fallback if self.state == "running" else None
        return (fallback or self.worker).provider

    @property
    def cost(self) -> float | None:
        """Of its own attempts, without its children's. None if none has reported any."""
        costs = [a.usage.cost for a in self.attempts if a.usage and a.usage.cost is not None]
        return round(sum(costs), 9) if costs else None

    @property
    def tokens(self) -> int | None:
        counts = [a.usage.tokens for a in self.attempts if a.usage and a.usage.tokens is not None]
        return sum(counts) if counts else None

    def worker_of(self, attempt: Attempt) -> WorkerSpec:
        """A fallback brings its agent, model and allow-list, and keeps the node's other rules."""
        fallback, own = attempt.dispatch.fallback, self.worker
        if fallback is None:
            return own
        agent = fallback.model_dump(include={"target", "model", "provider"})
        return own.model_copy(update={**agent, "allow": (*own.allow, *fallback.allow)})

    @property
    def round_weight(self) -> float:
        """The weight of its next round. Checks take a whole core, even those of a light agent."""
        return max(self.weight, 1) if self.state in IN_REVIEW and self.checks else self.weight

    @property
    def longest_round_ms(self) -> int:
        limits = self.mission.limits
        # A review may run the set-up and each check, and those have a limit of their own.
        commands = 1 + len(self.checks) if self.state in IN_REVIEW else 0
        own_ms = max(self.round_limit_ms or 0, limits.round_limit_ms)
        return own_ms + commands * limits.check_limit_ms

    def waits_on(self) -> list[Node]:
        """The children that must end before its next round."""
        if not self.awaited:
            return []
        return [c for c in self.children if not c.terminal and c not in self.detached]

    def needs(self) -> list[Node]:
        """The children that it waits for, and the unfinished nodes that it runs after."""
        return [*self.waits_on(), *(first for first in self.after if not first.terminal)]

    def chain(self) -> list[Node]:
        """Its ancestors by first parent, root first."""
        return list(walk(self.parents[:1], lambda node: node.parents[:1]))[::-1]


@dataclass(slots=True, eq=False, repr=False)
class Mission:
    """The aggregate: one tree, and one stream of events."""

    id: str
    created: e.Created
    """With the changes of settings that the owner has made since."""
    limits: Limits
    budget: Budget | None
    first_position: int
    state: MissionState = "active"
    last_position: int = 0
    version: int = 0
    updated_at: int = 0
    nodes: dict[str, Node] = field(default_factory=dict)
    unfinished: int = 0
    workers: int = 0
    """How many of its nodes have a worker that has not ended."""
    troubled_nodes: set[str] = field(default_factory=set)
    had_trouble: bool = False
    asking: set[str] = field(default_factory=set)
    """The nodes with an open question."""
    questions_asked: int = 0
    question_lapsed: bool = False
    """A question of any node ended unanswered, and nobody has answered one since."""
    paused: e.Paused | None = None
    halted_at: int | None = None
    """When it paused or ended. The time limit doesn't count from then on."""
    halted_ms: int = 0
    """Time spent paused, or ended before a retry."""
    tokens: int | None = None
    cost: float | None = None
    granted: set[str] = field(default_factory=set)
    """The actions that the owner has allowed, word for word. `refused` has the denied ones."""
    refused: set[str] = field(default_factory=set)
    access: tuple[str, ...] = ()
    """The entries of `allow` that the owner has granted on request."""
    blocked: tuple[str, ...] = ()
    """The entries of `allow` for what the sandbox has blocked, oldest first."""
    corrected: tuple[tuple[Correction, int], ...] = ()
    """Each correction, with how many attempts its node had had by then."""
    trial: e.TrialEnded | None = None
    rounds_before_new_check: int = 0
    """How many attempts the root had had when its checks last changed."""
    owner_away: bool = False
    """A permission went unanswered, so later ones are denied without waiting."""
    check_changes: tuple[CheckChange, ...] = ()
    login_told: bool = False
    """A notice of a login error has been raised, and no round has ended well since."""
    outages_told: tuple[tuple[str, int | None], ...] = ()
    """The provider and the start of each outage that the owner has had a notice of."""
    notices: dict[str, Notice] = field(default_factory=dict)
    """The notices whose delivery is not recorded yet, oldest first."""
    deleted: bool = False
    erasure: Literal["begun", "done"] | None = None
    plan_unapproved: bool = False
    reviews: tuple[Node, ...] = ()
    """The root's children that review its work, oldest first."""
    review_request: e.ReviewRequested | None = None
    batch: Batch | None = None
    landed: e.Landed | None = None
    pushed: e.Pushed | None = None
    cleaned: bool = False
    _identities: set[int] = field(default_factory=set)
    _identified: int = 0

    def __repr__(self) -> str:
        return f"<Mission {self.id} v{self.version}>"

    @property
    def root(self) -> Node:
        return self.nodes[self.id]

    @property
    def has_reviews_left(self) -> bool:
        reviewer, used = self.created.reviewer, sum(not node.cancelled for node in self.reviews)
        return reviewer is not None and used < reviewer.max_reviews

    @property
    def reviewer(self) -> WorkerSpec:
        """It has the rights that the mission's agent has by now, and no check of its own."""
        reviewer, main = self.created.reviewer, self.created.worker
        assert reviewer
        names = ("permissions", "sandbox", "allow") if main.kind == "agent" else ()
        rights = {name: getattr(main, name) for name in names}
        return reviewer.worker.model_copy(update=rights | {"checks": ()})

    @property
    def review_verdict(self) -> Literal["accepted", "disputed", "missing"] | None:
        """What the latest review came to. None if the mission has no reviewer."""
        if not self.created.reviewer:
            return None
        accepted = self.reviews[-1].accepted if self.reviews else None
        since = self.root.attempts[self.review_request.attempt :] if self.review_request else ()
        if accepted and any(isinstance(attempt.ending, e.Proposed) for attempt in since):
            return "missing"  # it accepted an earlier result
        return "missing" if accepted is None else "accepted" if accepted else "disputed"

    @property
    def plan_waits(self) -> bool:
        """The root has a plan, and the owner has yet to approve it or send it back."""
        return self.plan_unapproved and self.root.awaited > 0

    @property
    def read(self) -> bool:
        return self.state in ("read", "archived")

    @property
    def archived(self) -> bool:
        return self.state == "archived"

    @property
    def owner(self) -> str:
        return self.created.owner

    @property
    def branch(self) -> str | None:
        """The git branch that has its accepted work, unless it works in place."""
        return f"mission/{self.id}" if self.created.workspace else None

    @property
    def troubled(self) -> bool:
        return bool(self.troubled_nodes)

    @property
    def identities(self) -> set[int]:
        """Hashes of its nodes' titles and descriptions, to rule out reuse without a search.

        Built on first use, since most folds never need it.
        """
        for node in islice(reversed(self.nodes.values()), len(self.nodes) - self._identified):
            self._identities.add(hash(identity(node.title, node.description)))
        self._identified = len(self.nodes)
        return self._identities

    @property
    def settled(self) -> bool:
        """Nothing is left for an engine to do."""
        return not (self.unfinished or self.workers or self.notices or self.erasure == "begun")


class Batch(dict[str, Mission]):
    """Missions that share a budget, by id. It keeps those that have ended, for what they spent."""


def walk(start: Iterable[Node], edges: Callable[[Node], Iterable[Node]]) -> Iterator[Node]:
    """Each node of `start`, then whatever they lead to: once each, nearest first."""
    found = list(dict.fromkeys(start))
    seen = set(found)
    for node in found:
        yield node
        for other in edges(node):
            if other not in seen:
                seen.add(other)
                found.append(other)
