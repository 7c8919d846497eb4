"""The values that events are made of. They are stored: a field or default is part of the format."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, GetPydanticSchema
from pydantic_core import core_schema

from mission_es.domain.text import one_line, repair

Cause = Literal[
    "vanished",
    "stalled",
    "hung",
    "spawn-failed",
    "wake-failed",
    "restart",
    "paused",
    "provider",
    "check-failed",
    "conflict",
    "refused",
    "unconfirmed",
    "copy-lost",
    "repeating",
    "bad-request",
    "unknown-model",
]
"""Why an attempt was taken back, and what that counts as.

vanished       The worker crashed or exited. A failure.
stalled        Nothing was heard for `stale_after`. A failure and a stall.
hung           The round passed its limit, showed life but no output, or got no answer from the
               model. A hang and an uncharged round.
spawn-failed   No worker started. A failed start.
wake-failed    The agent's conversation could not be resumed. Not counted.
restart        The engine stopped, or the worker's machine was lost. After a crash, an uncharged
               round.
paused         The mission paused. Not counted.
provider       The provider had an outage. Not counted.
check-failed   The result failed its check. A failure.
conflict       The work could not be merged. An uncharged round.
refused        The work holds something that must not land, such as a secret. A failure.
unconfirmed    The worker must first hear of something, such as files that git ignores. An uncharged
               round.
copy-lost      Its private copy was removed. An uncharged round.
repeating      An agent went on making the same tool calls after it was told. A failure.
bad-request    The provider refused the request as too large, or by moderation. A failure.
unknown-model  The provider does not offer the model. The node fails at once.
"""
REJECTIONS: tuple[Cause, ...] = ("check-failed", "conflict", "refused", "unconfirmed", "copy-lost")
"""The causes for which a review sends a result back."""

Verdict = Literal["silence", "round", "output", "model"]
"""Which timeout a round ran into: no sign of life, the round limit, no real output, or no answer
from an agent's model.
"""
OutageKind = Literal["rate-limit", "quota", "server", "login"]
Unit = str | tuple[str, ...]
"""An absolute path, or several of which none lies below another."""
Permissions = Literal["read-only", "edit", "all"]

EMBEDDED = "embedded"
"""The kind of the worker that is passed to `Engine`."""

MAX_EVIDENCE = 8_000


def _excerpt(text: object) -> object:
    if not isinstance(text, str):
        return text
    half = MAX_EVIDENCE // 2 - 2
    return repair(text if len(text) <= MAX_EVIDENCE else f"{text[:half]}\n…\n{text[-half:]}")


def _excerpt_schema(source: object, handler: object) -> core_schema.CoreSchema:
    text = core_schema.str_schema()
    shortened = core_schema.no_info_before_validator_function(_excerpt, text)
    return core_schema.json_or_python_schema(json_schema=text, python_schema=shortened)


Excerpt = Annotated[str, GetPydanticSchema(_excerpt_schema)]
"""Text that was observed rather than submitted, and so is never refused.

It is repaired and cut to `MAX_EVIDENCE` when a new value is built in Python. Read from JSON, as
stored events are, it stays exactly as it was written, whatever the limit was then.
"""


_NONE_GIVEN: set[str] = set()


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    def compact(self) -> Self:
        """Free pydantic's set of the fields that were given. Call it on a value that state keeps.

        Nothing here reads that set, and it takes more memory than the value itself.
        """
        object.__setattr__(self, "__pydantic_fields_set__", _NONE_GIVEN)
        return self


class Limits(Value):
    """The bounds of one mission, recorded with it so that new settings never alter a replay."""

    max_failures: int = 5
    max_failed_starts: int = 5
    max_uncharged_rounds: int = 10
    max_depth: int = 8
    max_nodes: int = 200
    max_children: int = 6
    inline_result: int = 2_000
    stale_after_ms: int = 1_800_000
    round_limit_ms: int = 3_600_000
    longest_round_ms: int = 86_400_000
    cooldown_ms: int = 30_000
    longest_cooldown_ms: int = 600_000
    answer_within_ms: int = 900_000
    check_limit_ms: int = 1_800_000
    troubled_stalls: int = 2
    troubled_hangs: int = 3
    troubled_failures: int = 4
    troubled_failed_starts: int = 4

    def backoff_ms(self, strikes: int) -> int:
        """The wait after the given number of failures in a row, which doubles with each."""
        return min(self.cooldown_ms << min(strikes - 1, 32), self.longest_cooldown_ms)


class CapacityConfig(Value):
    """How much may run at once, over all missions. Events store it in a field named `room`."""

    capacity: float
    max_concurrent: int
    memory_floor: int = 0
    reserve_after_ms: int = 300_000


class WorkerSpec(Value):
    """Which worker executes a node. It never holds a secret."""

    kind: str = EMBEDDED
    """`embedded`, `command`, `function`, `agent`, or a kind of the embedder's own."""
    target: Excerpt = ""
    """The shell command, the `module:function`, or the name of the agent profile."""
    model: Excerpt | None = None
    permissions: Permissions | None = None
    allow: tuple[Excerpt, ...] = ()
    """What an agent may do beyond its permissions."""
    provider: str | None = None
    """Workers with the same provider share its outages."""
    checks: tuple[Excerpt, ...] = ()
    """Commands that must pass before any result of this worker counts."""
    sandbox: bool | None = None
    """True: the worker, its set-ups and its checks are confined."""

    @property
    def label(self) -> str:
        """A short name by which to group and show it."""
        kind = self.kind[:80]
        return f"{kind} {one_line(self.target, 80)}" if self.target else kind


class Budget(Value):
    max_cost: float | None = None
    """In US dollars."""
    max_tokens: int | None = None
    deadline_ms: int | None = None
    """Time since creation, leaving out pauses."""


class Workspace(Value):
    """The git repository in which a mission's nodes get private copies."""

    repository: str
    base: str
    """The commit that the mission's branch starts from."""
    setup: Excerpt | None = None
    protect: tuple[Excerpt, ...] | None = None
    """Patterns, from the top of the repository, of the paths that no worker may change."""
    branch: Excerpt | None = None
    """The owner's branch that the work is meant for, and the base of its pull request."""


class Reviewer(Value):
    """The agent that reviews the root's work, and how often it may."""

    worker: WorkerSpec
    max_reviews: int


class Kept(Value):
    """Something that a worker left and that is not merged with its work."""

    kind: Literal["ignored", "submodule", "repository", "stash", "branch", "tag", "commit", "copy"]
    name: Excerpt
    """A path from the top of the repository, or what the worker's git called it."""
    place: Excerpt
    """The git ref, or the path in the state directory, at which it is kept."""


class CheckChange(Value):
    """A merged change that may have made a test, a check script or a test setting weaker."""

    path: Excerpt
    change: Excerpt
    node: str
    reason: Excerpt | None = None
    """What that node's worker said of it."""


class NewNode(Value):
    id: str
    title: str
    description: str
    context: str | None = None
    unit: Unit | None = None
    weight: float = 1
    round_limit_ms: int | None = None
    after: tuple[str, ...] = ()
    worker: WorkerSpec | None = None
    """None: the node has its parent's worker."""


class PlannedNode(Value):
    """An item of the owner's own plan."""

    parent: str
    node: NewNode


class Reuse(Value):
    """A child that is an existing node."""

    reused: str
    context: str | None = None


class Clocks(Value):
    """A round's clocks as it ended, in time that the engine observed."""

    round_ms: int
    silent_ms: int
    """Since the last sign of life."""
    idle_ms: int
    """Since the last real output."""
    longest_silence: tuple[int, int]
    """The longest earlier stretch without a sign of life: from and to, within the round."""
    longest_idle: tuple[int, int]
    stale_after_ms: int
    round_limit_ms: int


class Evidence(Value):
    """What was seen of a worker that did not finish its round."""

    error: Excerpt | None = None
    """The error that matters, picked out of everything else."""
    output: Excerpt | None = None
    """The tail of its output, or a traceback."""
    exit_status: int | None = None
    signal: str | None = None
    out_of_memory: bool | None = None
    last_tool_call: Excerpt | None = None
    findings: tuple[Excerpt, ...] | None = None
    """For an `unconfirmed` result: what the worker was told of, so that it is told only once."""


class Baseline(Value):
    """What a delivered prompt showed, so that a woken conversation can be told only what is new."""

    version: int
    """The prompt was built from the mission's events up to this one."""
    corrections: int
    notes: int
    children: tuple[str, ...]
    fingerprint: str
    attempt: int
    holder: str | None = None
    """The conversation that received the prompt."""
    remarks: Excerpt | None = None
    """Text that was appended to the prompt and can't be derived from the log."""


class Outage(Value):
    """A provider is paused until `until`. `strikes` counts its outages in a row."""

    provider: str
    kind: OutageKind
    until: int
    strikes: int
    detail: Excerpt = ""
    since: int | None = None
    """When the first of those began."""
