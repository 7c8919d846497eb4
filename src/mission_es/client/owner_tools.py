"""The owner's MCP tools. None takes a shell command, so a model can't run one through them."""

import inspect
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Annotated, Any

from anyio import CapacityLimiter, to_thread
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from pydantic import Field, TypeAdapter, ValidationError

from mission_es.client.session import Session, mission_path
from mission_es.domain.refusal import Refusal
from mission_es.domain.text import one_line, repair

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
    """Each public method is a tool, and its docstring is what the model reads."""

    def __init__(self, session: Session, defaults: Mapping[str, object]) -> None:
        self._session, self._defaults = session, defaults

    def create_mission(
        self,
        title: str,
        description: Annotated[str, Field(description="The goal, and how to tell it is reached.")],
        context: Annotated[str | None, Field(description="Facts that the workers need.")] = None,
        agent: Annotated[str | None, Field(description="A configured agent.")] = None,
        unit: Annotated[str | None, Field(description="The path that it will change.")] = None,
        max_cost: Annotated[float | None, Field(description="In US dollars.")] = None,
        deadline: Annotated[str | None, Field(description="Such as 90m or 8h.")] = None,
    ) -> str:
        """Start a mission, and get its id at once. Its workers see only what you write here."""
        worker = {"agent": agent, "command": None, "function": None} if agent else {}
        order = {"title": title, "description": description, "context": context, "unit": unit}
        budget = self._session.settings.tightened({"max_cost": max_cost, "deadline": deadline})
        mission = self._session.create({**self._defaults, **order, **worker, **budget})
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
        """Read the result of a mission or node, or how far it is if it has not ended."""
        give_up_at = time.monotonic() + wait_seconds
        while True:
            try:
                outcome = self._session.call("GET", mission_path(id, "/result"))
                break
            except Refusal as refusal:
                if refusal.code != "not-finished":
                    raise
            if time.monotonic() >= give_up_at:
                return self._progress(id)
            time.sleep(0.2)
        end, result = offset + PAGE_CHARACTERS, outcome["result"]
        quoted = "\n".join(f"> {line}" for line in result[offset:end].splitlines())
        more = f"\n[Call again with offset {end} for the rest.]" if end < len(result) else ""
        return f"{outcome['id']} is {outcome['status']}. Its worker reported:\n{quoted}{more}"

    def why_mission(self, id: Id) -> str:
        """Explain why a mission or node failed, waits or is taking long, and what to do."""
        return str(self._session.read("why", id=id)["summary"])

    def adjust_mission(
        self,
        id: Id,
        correction: str,
        replan: Annotated[bool, Field(description="Cancel its unfinished children too.")] = True,
    ) -> str:
        """Correct an unfinished mission or node. Running workers are told at once."""
        self._session.steer(id, "adjust", text=correction, replan=replan)
        return "The correction is recorded."

    def answer_mission(self, id: Id, answer: str) -> str:
        """Answer a worker's question. Answer a request for a permission only as your user says."""
        self._session.steer(id, "answer", text=answer)
        return "The answer is recorded."

    def pause_mission(self, id: Id) -> str:
        """Stop a mission's workers for now. Nothing is lost."""
        return f"Mission {self._session.steer(id, 'pause')['id']} is paused."

    def resume_mission(self, id: Id) -> str:
        """Carry on with a paused mission. Only your user can raise its budget."""
        return f"Mission {self._session.steer(id, 'resume')['id']} carries on."

    def retry_mission(self, id: Id) -> str:
        """Run a failed mission or node again. What is done stays done."""
        return f"Mission {self._session.steer(id, 'retry')['id']} runs again."

    def cancel_mission(
        self,
        id: Id,
        below: Annotated[bool, Field(description="Cancel only the node's descendants.")] = False,
    ) -> str:
        """Cancel a mission, and stop its workers."""
        self._session.steer(id, "cancel", below=below)
        return "It is cancelled."

    def finish_mission(self, id: Id) -> str:
        """Archive a mission that has ended, after reading it with mission_result."""
        return f"Mission {self._session.steer(id, 'finish')['id']} is archived."

    def _progress(self, id: str) -> str:
        mission = self._session.read("show", id=id)
        ended = mission["node_count"] - mission["unfinished"]
        lines = [
            f"Not ended yet: {_state(mission)}, {ended} of {mission['node_count']} nodes ended."
        ]
        for node in mission["nodes"]:
            if asked := node["question"]:
                verb = "asks" if asked["assumption"] else "asks for permission to"
                lines.append(f"{node['id']} {verb}: {one_line(asked['question'], 2_000)}")
        return "\n".join(lines)


def _state(mission: dict[str, Any]) -> str:
    if mission["paused"]:
        return f"paused ({mission['paused']})"
    if mission["status"] in ("done", "failed"):
        return str(mission["status"]) + ("" if mission["read"] else ", unread")
    signs = {"has a question": mission["questions"], "in trouble": mission["troubled"]}
    return ", ".join(["unfinished", *(sign for sign, shown in signs.items() if shown)])


_NAMES = [name for name in vars(OwnerTools) if not name.startswith("_")]
_READ_ONLY = {"list_missions", "why_mission"}


def server(
    session_for: Callable[[ServerRequestContext[Any]], Session], defaults: Mapping[str, object]
) -> Server[Any]:
    """`defaults` are the parts of an order, such as its worker, that the model doesn't choose."""
    # Not the loop's own threads: an engine in this process needs those to answer the calls.
    threads = CapacityLimiter(CALLS_AT_ONCE)

    async def list_tools(context: ServerRequestContext[Any], _: object) -> types.ListToolsResult:
        tools = OwnerTools(session_for(context), defaults)
        return types.ListToolsResult(tools=[_described(getattr(tools, name)) for name in _NAMES])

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
    session: Session, defaults: Mapping[str, object], params: types.CallToolRequestParams
) -> tuple[str, bool]:
    try:
        if params.name not in _NAMES:
            raise Refusal("not-found", f"The tools are {', '.join(_NAMES)}.")
        tool = TypeAdapter(getattr(OwnerTools(session, defaults), params.name))
        text, refused = str(tool.validate_python(params.arguments or {})), False
    except ValidationError as invalid:
        error = invalid.errors()[0]
        text, refused = f"Refused (bad-input): `{error['loc'][0]}`: {error['msg']}.", True
    except Refusal as refusal:
        text, refused = f"Refused ({refusal.code}): {refusal.message}", True
    with suppress(Refusal):
        text += "\n\n" + session.read("summary")["line"]
    return text, refused
