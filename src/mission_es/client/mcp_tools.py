"""The owner's MCP tools. None takes a shell command, so a model can't run one through them."""

import inspect
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import MISSING
from functools import partial
from typing import Annotated, Any

from anyio import CapacityLimiter, to_thread
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from pydantic import Field, TypeAdapter, ValidationError

from mission_es.client.session import OwnerSession
from mission_es.client.wording import cleaning_lines, dry_run_lines, landing_line
from mission_es.domain.commands import COMMANDS, Command
from mission_es.domain.decide.work import MAX_QUESTION
from mission_es.domain.refusal import Refusal
from mission_es.domain.text import one_line, quoted, repair, truncate

PAGE_CHARACTERS = 20_000
LISTED = 30
CALLS_AT_ONCE = 100

Id = Annotated[str, Field(description="The id of a mission or node, or a unique prefix of it.")]

INSTRUCTIONS = (
    "A mission is a goal that other agents work on in the background, for minutes or hours, "
    "splitting it as they need. It goes on when you exit. Create one, do something else, and come "
    "back for its result: don't poll."
)


class OwnerTools:
    """The tools that create and read missions. `_command_tool` makes those that steer them.

    Each public method is a tool, and its docstring is what the model reads.
    """

    def __init__(self, session: OwnerSession, defaults: Mapping[str, object]) -> None:
        self._session, self._defaults = session, defaults

    def create_mission(
        self,
        title: str,
        description: Annotated[str, Field(description="The goal, and how to tell it is reached.")],
        context: Annotated[str | None, Field(description="Facts that the workers need.")] = None,
        agent: Annotated[str | None, Field(description="A configured agent.")] = None,
        unit: Annotated[
            str | list[str] | None, Field(description="The paths that it will change.")
        ] = None,
        max_cost: Annotated[float | None, Field(description="In US dollars.")] = None,
        deadline: Annotated[str | None, Field(description="Such as 90m or 8h.")] = None,
        follows: Annotated[
            str | None, Field(pattern="^[0-9a-f]{8}$", description="An ended mission to follow up.")
        ] = None,
        plan: Annotated[
            str | None, Field(description="A Markdown task list, whose items become its parts.")
        ] = None,
        each: Annotated[
            bool, Field(description="A mission for each top item of the plan.")
        ] = False,
        approve_plan: Annotated[bool, Field(description="Wait for its plan's approval.")] = False,
        reviewer: Annotated[str | None, Field(description="A configured agent.")] = None,
        dry_run: Annotated[bool, Field(description="Only show the plan's tree.")] = False,
    ) -> str:
        """Start a mission, and get its id at once. Its workers see only what you write here."""
        worker = {"agent": agent, "command": None, "function": None} if agent else {}
        request = {"title": title, "description": description, "context": context, "unit": unit}
        budget = self._session.settings.tightened({"max_cost": max_cost, "deadline": deadline})
        more = {
            "start_from": follows,
            "plan": plan,
            "each": each,
            "approve_plan": approve_plan,
            "reviewer": reviewer,
        }
        more = {name: value for name, value in more.items() if value}
        whole = {**self._defaults, **request, **more, **worker, **budget}
        if dry_run:
            tree = self._session.dry_run(whole)
            lines = [*dry_run_lines(tree), tree["warning"] or "Nothing has started."]
            return truncate("\n".join(lines), PAGE_CHARACTERS)
        mission = self._session.create(whole)
        if mission["batch"]:
            return f"The missions {', '.join(mission['batch'])} have started."
        return f"Mission {mission['id']} has started."

    def list_missions(self) -> str:
        """List your missions that are not archived, newest first."""
        lines = [
            f"{mission['id']} {_state(mission)}: {one_line(mission['title'], 100)}"
            for mission in self._session.read("list", limit=LISTED)
        ]
        return "\n".join(lines) or "You have no missions."

    def mission_result(
        self,
        id: Id,
        wait_seconds: Annotated[float, Field(ge=0, le=50, description="Wait for its end.")] = 0,
        offset: Annotated[int, Field(ge=0, description="To read on in a long result.")] = 0,
    ) -> str:
        """Read the result of a mission or node, or how far it is, or the plan that waits."""
        give_up_at = time.monotonic() + wait_seconds
        while True:
            try:
                outcome = self._session.result(id)
                break
            except Refusal as refusal:
                if refusal.code != "not-finished":
                    raise
            if time.monotonic() >= give_up_at or self._is_paused(id):
                return self._progress(id)
            time.sleep(0.2)
        end, result = offset + PAGE_CHARACTERS, outcome["result"]
        page = quoted(result[offset:end])
        more = f"\n[Call again with offset {end} for the rest.]" if end < len(result) else ""
        ending = self._ending(outcome["id"], outcome["status"])
        return f"{ending}Its worker reported:\n{page}{more}"

    def _is_paused(self, id: str) -> bool:
        """Then it waits for the caller, who would otherwise wait for it."""
        mission = self._session.read("node", id=id)["mission"]
        paused = self._session.read("list", search=mission, state="paused")
        return any(each["id"] == mission for each in paused)

    def _ending(self, id: str, status: str) -> str:
        """What qualifies a mission's result comes before it, as in the closing report."""
        mission = self._session.read("show", id=id)
        if mission["id"] != id or not mission["caveats"]:
            return f"{id} is {status}. "
        words = f"{id} is {status}, with {', '.join(mission['caveats'])}. "
        if (review := mission["review"]) and review["verdict"] == "disputed":
            findings = quoted(truncate(review["findings"] or "", PAGE_CHARACTERS // 4))
            words += f"Its reviewer still says:\n{findings}\n"
        return words

    def why_mission(self, id: Id) -> str:
        """Explain why a mission or node failed, waits or is taking long, and what to do."""
        return str(self._session.read("why", id=id)["summary"])

    def attach_mission(self, id: Id) -> str:
        """Read the end of a node's conversation, and get the command by which your user takes over.

        You have no terminal for that, so this stops nothing. To speak to the worker, adjust it.
        """
        node = self._session.read("node", id=id)
        attempts = self._session.read("transcript", id=node["id"])["attempts"]
        entries = [entry for attempt in attempts for entry in attempt["entries"] or ()]
        lines = [f"> {e['kind']}: {one_line(e['text'], 600)}" for e in entries[-LISTED:]]
        if node["status"] in ("done", "failed"):
            offer = "It has ended, so nobody can take it over."
        else:
            who = "The server's operator" if self._session.remote else "Your user"
            offer = f"{who} can take it over at a terminal: mission attach {node['id']}"
        return "\n".join([f"Node {node['id']} is {node['status']}. {offer}", *lines])

    def land_mission(
        self,
        id: Id,
        squash: bool = False,
        pull_request: Annotated[bool, Field(description="Push it, and don't merge.")] = False,
    ) -> str:
        """Check a done mission and merge it into your user's branch. Only when your user says."""
        return landing_line(self._session.land(id, squash, pull_request))

    def clean_missions(self, dry_run: bool = False) -> str:
        """Remove the branches and files of ended missions whose work is merged."""
        return "\n".join(cleaning_lines(self._session.clean([], dry_run), dry_run))

    def _progress(self, id: str) -> str:
        mission = self._session.read("show", id=id)
        ended = mission["node_count"] - mission["unfinished"]
        lines = [
            f"Not ended yet: {_state(mission)}, {ended} of {mission['node_count']} nodes ended."
        ]
        if mission["plan"]:
            lines.append(f"The plan that waits is {mission['plan']}.")
        for node in mission["nodes"]:
            if mission["plan"] and node["parents"] and node["status"] != "failed":
                lines.append(f"Planned: {node['id']} {one_line(node['title'], 200)}")
                if len(lines) < 2 * LISTED:
                    words = self._session.read("node", id=node["id"])["description"]
                    lines.append(f"> {one_line(words, 600)}")
            if asked := node["question"]:
                verb = "asks" if asked["assumption"] else "asks for permission to"
                words = one_line(asked["question"], MAX_QUESTION)
                lines.append(f"Question {asked['number']}: {node['id']} {verb}: {words}")
        return "\n".join(lines)


def _state(mission: dict[str, Any]) -> str:
    """A mission's state in words for a model."""
    if mission["state"] == "paused":
        return f"paused ({mission['paused']})"
    if mission["state"] in ("done", "failed", "cancelled"):
        return str(mission["state"]) + ("" if mission["read"] else ", unread")
    flags = {"has a question": mission["questions"], "in trouble": mission["troubled"]}
    return ", ".join(["unfinished", *(flag for flag, shown in flags.items() if shown)])


def _command_tool(kind: type[Command], session: OwnerSession) -> Callable[..., str]:
    """The tool for one of the owner's commands, with a signature from which its schema follows."""
    offered = {
        field.parameter.tool_name or field.name: field
        for field in kind.own_fields()
        if field.parameter.for_models
    }

    def tool(id: str, **arguments: Any) -> str:
        command = kind(id, **{offered[name].name: value for name, value in arguments.items()})
        others = " The same goes for the rest of its batch." if arguments.get("batch") else ""
        return command.confirm(session.execute(command)["id"]) + others

    keyword = partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
    parameters = [keyword("id", annotation=Id)]
    for name, field in offered.items():
        default = field.parameter.tool_default
        default = field.default if default is MISSING else default
        parameters.append(
            keyword(
                name,
                annotation=Annotated[field.type, Field(description=field.parameter.help)],
                default=inspect.Parameter.empty if default is MISSING else default,
            )
        )
    tool.__name__, tool.__doc__ = f"{kind.name}_mission", kind.tool_description
    tool.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    tool.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return tool


def _tools(session: OwnerSession, defaults: Mapping[str, object]) -> dict[str, Callable[..., str]]:
    methods = OwnerTools(session, defaults)
    tools = [getattr(methods, name) for name in vars(OwnerTools) if not name.startswith("_")]
    tools += [_command_tool(kind, session) for kind in COMMANDS.values() if kind.tool_description]
    return {tool.__name__: tool for tool in tools}


_READ_ONLY = {"attach_mission", "list_missions", "why_mission"}


def server(
    session_for: Callable[[ServerRequestContext[Any]], OwnerSession], defaults: Mapping[str, object]
) -> Server[Any]:
    """`defaults` has the fields of a new mission that the model does not choose."""
    # A limiter of their own keeps tool calls from using up the threads that an engine in this
    # process needs to answer them.
    threads = CapacityLimiter(CALLS_AT_ONCE)

    async def list_tools(context: ServerRequestContext[Any], _: object) -> types.ListToolsResult:
        tools = _tools(session_for(context), defaults)
        return types.ListToolsResult(tools=[_described(tool) for tool in tools.values()])

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        text, refused = await to_thread.run_sync(
            _call, session_for(context), defaults, params, abandon_on_cancel=True, limiter=threads
        )
        content = types.TextContent(type="text", text=repair(text))
        return types.CallToolResult(content=[content], is_error=refused)

    return Server(
        "mission", instructions=INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=call_tool
    )


def _described(tool: Callable[..., str]) -> types.Tool:
    return types.Tool(
        name=tool.__name__,
        description=inspect.getdoc(tool),
        input_schema=TypeAdapter(tool).json_schema(),  # type: ignore[arg-type]
        annotations=types.ToolAnnotations(read_only_hint=tool.__name__ in _READ_ONLY),
    )


def _call(
    session: OwnerSession, defaults: Mapping[str, object], params: types.CallToolRequestParams
) -> tuple[str, bool]:
    session.interface = "mcp"
    try:
        tools = _tools(session, defaults)
        if params.name not in tools:
            raise Refusal("not-found", f"The tools are {', '.join(tools)}.")
        tool: TypeAdapter[str] = TypeAdapter(tools[params.name])  # type: ignore[arg-type]
        text, refused = str(tool.validate_python(params.arguments or {})), False
    except ValidationError as invalid:
        error = invalid.errors()[0]
        text, refused = f"Refused (bad-input): `{error['loc'][0]}`: {error['msg']}.", True
    except Refusal as refusal:
        text, refused = f"Refused ({refusal.code}): {refusal.message}", True
    with suppress(Refusal):
        text += "\n\n" + session.read("summary")["line"]
    return text, refused
