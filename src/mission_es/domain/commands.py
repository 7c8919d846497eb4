"""The commands with which an owner steers a mission, and the one table that lists them.

Every interface is generated from that table: the routes of the HTTP API, the MCP tools, the
subcommands of `mission`, and the methods of `Engine` and `Scenario`. What-if runs use it to give
recorded commands again. Every command goes through one handler, `OwnerCommands.execute`.

To add a command:

1. Define its class here, and add a line for it to `CommandMethods`.
2. Write its decision in `domain/decide/owner.py`, under `@decides`.
3. If it records a new event, define that in `domain/events.py` and fold it in `domain/evolve/`.

`mission --help` imports this module, so it must import nothing but the standard library.
"""

from collections.abc import Callable, Coroutine, Iterator
from dataclasses import MISSING, dataclass, field, fields
from typing import (
    Annotated,
    Any,
    ClassVar,
    Generic,
    Literal,
    NamedTuple,
    ParamSpec,
    Protocol,
    get_args,
    overload,
)

P = ParamSpec("P")

LOCAL_OWNER = "local"
"""The operator's name: it owns the operator's missions, and signs the operator's commands."""

Interface = Literal["python", "cli", "http", "mcp", "panel"]
INTERFACE_HEADER = "Mission-Interface"
"""By this header the command line and the MCP tools say that an HTTP request is theirs."""


class Parameter(NamedTuple):
    """How the interfaces present one field of a command. It goes into the field's `Annotated`."""

    help: str
    metavar: str | None = None
    """The placeholder for its value in the command line's help."""
    free_text: bool = False
    """The owner's own words. They are refused if they contain a secret, since they are stored
    as they are. On the command line, `-` reads them from standard input."""
    for_models: bool = True
    """Whether the MCP tool offers it."""
    tool_name: str | None = None
    """Its name in the MCP tool, if that differs from the field's."""
    tool_default: object = MISSING
    """Its default in the MCP tool, if that differs from the field's."""


class CommandField(NamedTuple):
    name: str
    type: Any
    default: Any
    parameter: Parameter

    @property
    def required(self) -> bool:
        return self.default is MISSING


@dataclass(frozen=True)
class Command:
    """The base of all commands. A subclass's docstring describes it in OpenAPI and in `help()`."""

    id: str
    """The mission or node that the command is for: its id, or a unique prefix of that."""
    owner: str | None = field(default=None, kw_only=True)
    """Who gives the command. None is the store's operator, who may steer every mission."""
    via: Interface = field(default="python", kw_only=True)
    """The interface that it came through, which its events record."""

    name: ClassVar[str]
    """Its name in every interface. `CommandMethods` sets it."""
    summary: ClassVar[str]
    """Its line in `mission --help`."""
    target: ClassVar[str] = "the mission"
    """What `id` may name, for the command line's help."""
    confirmation: ClassVar[str]
    """What the command line and the MCP tool reply. `{id}` is the mission's id."""
    hint: ClassVar[str] = ""
    """What to type next. The command line adds it to the confirmation."""
    warning: ClassVar[str] = ""
    """If there is one, the command line shows it and asks first."""
    tool_description: ClassVar[str | None] = None
    """What a model reads about the MCP tool `<name>_mission`. Without it, there is no such tool."""
    recorded_as: ClassVar[str | None] = None
    """The name of the event from which a what-if run rebuilds this command, field by field.
    None if what-if runs leave it out, or rebuild it by code of their own."""
    starts_work: ClassVar[bool] = False
    """Whether workers may start because of it. The command line then offers `--wait`."""
    accepts_deleted: ClassVar[bool] = False
    """Whether it may name a deleted mission. Otherwise that is refused as `not-found`."""
    http_method: ClassVar[str] = "POST"

    @property
    def by(self) -> str:
        """The name under which its events are recorded."""
        return LOCAL_OWNER if self.owner is None else self.owner

    def confirm(self, mission: str) -> str:
        return self.confirmation.format(id=mission)

    def arguments(self) -> dict[str, Any]:
        """The values of its own fields, which are the body of its HTTP request."""
        return {each.name: getattr(self, each.name) for each in self.own_fields()}

    @classmethod
    def own_fields(cls) -> Iterator[CommandField]:
        """Its fields other than `id`, `owner` and `via`."""
        for each in fields(cls):
            if each.name not in ("id", "owner", "via"):
                kind, parameter = get_args(each.type)
                yield CommandField(each.name, kind, each.default, parameter)

    @classmethod
    def http_suffix(cls) -> str:
        """What follows `/v1/missions/{id}` in its route."""
        return "" if cls.http_method == "DELETE" else f"/{cls.name}"


@dataclass(frozen=True)
class BatchCommand(Command):
    """The base of the commands that can be given to a whole batch of missions."""

    batch: Annotated[bool, Parameter("also the other missions of its batch")] = field(
        default=False, kw_only=True
    )

    passes_over: ClassVar[tuple[str, ...]] = (
        "terminal",
        "closed",
        "nothing-to-answer",
        "not-found",
    )
    """The refusals by which a member of the batch shows that it has no need of the command."""


@dataclass(frozen=True)
class Adjust(Command):
    """Correct a node and all below it. With `replan`, also cancel below it.

    A correction of the root sends back the plan that waits for approval. With `plan`, it is refused
    if it would cancel another plan than the one that the caller saw.
    """

    text: Annotated[str, Parameter("the correction", free_text=True, tool_name="correction")]
    replan: Annotated[bool, Parameter("also cancel what is below it", tool_default=True)] = False
    plan: Annotated[
        str | None,
        Parameter(
            "the id of the plan's first step, or none if no plan waits for approval, so that no "
            "later plan is cancelled",
            "STEP",
        ),
    ] = None

    summary = "correct a mission or a node while it runs"
    target = "a mission or a node"
    confirmation = "The correction is recorded."
    tool_description = "Correct an unfinished mission or node. Running workers are told at once."
    recorded_as = "corrected"


@dataclass(frozen=True)
class Answer(Command):
    """Answer a node's question. For a permission, `yes` or `no`.

    Without the question's number, it is refused if it could be meant for an earlier question.
    """

    text: Annotated[
        str,
        Parameter("the answer; for a permission, yes or no", free_text=True, tool_name="answer"),
    ]
    question: Annotated[
        int | None,
        Parameter("the question's number, so that the answer can't reach a later one", "N"),
    ] = None

    summary = "answer a worker's question"
    target = "the node that asks, or its mission"
    confirmation = "The answer is recorded."
    tool_description = (
        "Answer a worker's question, and give its number. Answer a request for a permission only "
        "as your user says."
    )
    starts_work = True


@dataclass(frozen=True)
class Approve(BatchCommand):
    """Approve the plan of a mission that waits for that. `Adjust` sends it back instead.

    Without `plan`, it is refused if somebody else has had the plan replaced, unseen by the caller.
    """

    plan: Annotated[
        str | None,
        Parameter("the id of the plan's first step, so that no later plan is approved", "STEP"),
    ] = None

    summary = "approve a mission's plan, so that its children start"
    confirmation = "The plan of mission {id} is approved."
    hint = "To follow it: mission wait {id}"
    tool_description = (
        "Approve a mission's plan, only as your user says, and name the plan. To send it back, "
        "adjust."
    )
    starts_work = True


@dataclass(frozen=True)
class Configure(Command):
    """Change settings of a mission that can still run. What is left out stays as it is.

    If its workers or its check change, running rounds start again at no charge.
    """

    agent: Annotated[str | None, Parameter("another configured agent", "NAME")] = None
    model: Annotated[str | None, Parameter("the agent's model", "NAME", for_models=False)] = None
    permissions: Annotated[
        str | None, Parameter("read-only, edit or all", "LEVEL", for_models=False)
    ] = None
    allow: Annotated[
        list[str] | None, Parameter("add to what it may do", "ENTRY", for_models=False)
    ] = None
    check: Annotated[
        str | None, Parameter("the new check; blank for none", "CMD", for_models=False)
    ] = None
    settings: Annotated[
        dict[str, Any] | None,
        Parameter("limits, the budget, or a whole new `allow`, by name", for_models=False),
    ] = None

    summary = "change a mission's permissions, agent, model, check or limits"
    confirmation = "Mission {id} has the new settings."
    tool_description = "Give an unfinished mission to another configured agent."
    starts_work = True


@dataclass(frozen=True)
class Pause(BatchCommand):
    """Stop a mission's workers at no charge."""

    summary = "stop a mission's workers, at no charge"
    confirmation = "Mission {id} is paused."
    hint = "To carry on: mission resume {id}"
    tool_description = "Stop a mission's workers for now. Nothing is lost."


@dataclass(frozen=True)
class Resume(BatchCommand):
    """Carry on with a paused mission. Each limit that is given replaces the mission's."""

    max_cost: Annotated[
        float | Literal["none"] | None,
        Parameter("pause at this cost, or none", "USD", for_models=False),
    ] = None
    max_tokens: Annotated[
        int | Literal["none"] | None,
        Parameter("pause at this many tokens, or none", "TOKENS", for_models=False),
    ] = None
    deadline: Annotated[
        float | str | None, Parameter("pause after this long, such as 8h", "TIME", for_models=False)
    ] = None

    summary = "carry on with a paused mission"
    confirmation = "Mission {id} carries on."
    hint = "To follow it: mission wait {id}"
    tool_description = "Carry on with a paused mission. Only your user can raise its budget."
    starts_work = True


@dataclass(frozen=True)
class Retry(Command):
    """Reopen a failed node, its failed ancestors and what failed with it. Counts start again."""

    summary = "run a failed node again"
    target = "a failed node or mission"
    confirmation = "Mission {id} runs again."
    hint = "To follow it: mission wait {id}"
    tool_description = "Run a failed mission or node again. What is done stays done."
    recorded_as = "retried"
    starts_work = True


@dataclass(frozen=True)
class Cancel(BatchCommand):
    """Fail every unfinished node. With `below`, only one node's descendants, and it runs again."""

    below: Annotated[bool, Parameter("cancel only what the node waits for")] = False
    plan: Annotated[
        str | None,
        Parameter("the id of the plan's first step, so that no later plan is cancelled", "STEP"),
    ] = None

    summary = "cancel a mission, or what is below one node"
    target = "the mission, or with --below any node"
    confirmation = "Mission {id} is cancelled."
    tool_description = "Cancel a mission, and stop its workers."

    def confirm(self, mission: str) -> str:
        return "What was below it is cancelled." if self.below else super().confirm(mission)


@dataclass(frozen=True)
class Finish(Command):
    """Archive a mission whose result has been read."""

    summary = "archive a mission that has ended"
    confirmation = "Mission {id} is archived."
    tool_description = "Archive a mission that has ended, after reading it with mission_result."


@dataclass(frozen=True)
class Delete(Command):
    """Hide a mission that has ended. The log keeps its history."""

    summary = "hide a mission that has ended; the log keeps it"
    confirmation = "Mission {id} is hidden."
    hint = "The log keeps its history: mission log {id}"
    accepts_deleted = True
    http_method = "DELETE"


@dataclass(frozen=True)
class Erase(Command):
    """Remove an ended mission's texts for good. Its shape, times and costs stay."""

    summary = "remove an ended mission's texts for good"
    warning = (
        "This removes the mission's goal, results, notes, errors, commands and paths for good, "
        "with its transcripts, private files and what was kept of its workers' ignored files. Its "
        "shape, times and costs stay. It can't reach backups, exports, git, pull requests, "
        "notices that were sent, agents' own histories, other missions that quote it, "
        "PostgreSQL's write-ahead log and its archives, or blocks that the disk has freed. "
        "The database's tables are rewritten, and other missions wait meanwhile."
    )
    confirmation = "Mission {id} is erased."
    hint = "Backups, exports, git and PostgreSQL's write-ahead log still have what they had."
    accepts_deleted = True


@dataclass(frozen=True)
class Orphan(Command):
    """Cancel and delete a mission whose owner no longer exists.

    Only the engine gives this command, so it is not in the table.
    """

    accepts_deleted = True


@dataclass(frozen=True)
class Attach(Command):
    """Make a node's next round the owner's.

    `Engine.attach` gives this command once it has a terminal, so it is not in the table.
    """

    name = "attach"
    starts_work = True


COMMANDS: dict[str, type[Command]] = {}
"""The table of commands by name. The lines of `CommandMethods` fill it."""


class _AsyncHandler(Protocol):
    def execute(self, command: Command) -> Coroutine[Any, Any, None]: ...


class _Method(Generic[P]):
    """A descriptor that enters a command into `COMMANDS`, and acts as a method for it.

    The method has the parameters of the command's constructor, and type checkers see them.
    """

    def __init__(self, kind: Callable[P, Command]) -> None:
        assert isinstance(kind, type) and issubclass(kind, Command)
        self._kind: type[Command] = kind

    def __set_name__(self, _: type, name: str) -> None:
        kind = COMMANDS[name] = self._kind
        kind.name = name

        def method(handler: "CommandMethods", /, *arguments: Any, **keywords: Any) -> object:
            return handler._call_command(kind, *arguments, **keywords)

        method.__name__ = method.__qualname__ = name
        method.__doc__ = kind.__doc__
        self._method = method

    @overload
    def __get__(
        self, handler: _AsyncHandler, _: type
    ) -> Callable[P, Coroutine[Any, Any, None]]: ...
    @overload
    def __get__(self, handler: object, _: type) -> Callable[..., Any]: ...
    def __get__(self, handler: object, _: type) -> Any:
        return self._method.__get__(handler, _)


class CommandMethods:
    """The table of commands, as a base class that gives a method for each.

    `engine.pause(id)` is short for `engine.execute(Pause(id))`.
    """

    adjust = _Method(Adjust)
    answer = _Method(Answer)
    approve = _Method(Approve)
    configure = _Method(Configure)
    pause = _Method(Pause)
    resume = _Method(Resume)
    retry = _Method(Retry)
    cancel = _Method(Cancel)
    finish = _Method(Finish)
    delete = _Method(Delete)
    erase = _Method(Erase)

    def _call_command(self, kind: type[Command], /, *arguments: Any, **keywords: Any) -> object:
        """Build the command from a method's arguments, and execute it."""
        raise NotImplementedError
