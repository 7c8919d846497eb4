"""The workers' tools as a model sees them."""

from typing import Any

from mcp.types import Tool, ToolAnnotations


def _text(description: str) -> dict[str, Any]:
    return {"type": "string", "description": description}


def _object(required: dict[str, Any], **optional: Any) -> dict[str, Any]:
    return {"type": "object", "properties": required | optional, "required": list(required)}


def _tool(name: str, description: str, schema: dict[str, Any], read_only: bool = False) -> Tool:
    return Tool(
        name=name,
        description=description,
        input_schema=schema,
        annotations=ToolAnnotations(
            read_only_hint=read_only, destructive_hint=False, open_world_hint=False
        ),
        # Without this, Claude leaves the tools out of the first turn.
        _meta={"anthropic/alwaysLoad": True},
    )


_CHILD = _object(
    {
        "title": _text("A short name, different from its siblings'."),
        "description": _text(
            "All that its worker needs, for it sees none of your conversation: what to do, in "
            "which files, under which constraints, and how to tell that it is done."
        ),
    },
    context=_text("Why this piece exists, in a sentence."),
    unit={
        "type": "array",
        "items": {"type": "string"},
        "description": "The files or directories that it will change, such as some code and its "
        "tests, relative to the working directory. Nodes whose units overlap run one at a time. "
        "Left out, it takes yours. Make it empty for work that only reads.",
    },
    after={
        "type": "array",
        "items": {"type": "string"},
        "description": "Titles of children in this call that must be done first. It is given "
        "their results, and fails if one of them does.",
    },
    fresh={
        "type": "boolean",
        "description": "Run it even if a node with this title and description exists, as when "
        "tests must be run again. Otherwise that node's result is reused.",
    },
    weight={"type": "number", "description": "The CPU cores it needs. Only for heavy builds."},
    round_limit=_text("Only if it needs longer than the usual round, such as 3h."),
    profile=_text("Another agent to do it, if your prompt names any."),
)

TOOLS = [
    _tool(
        "note_mission",
        "Write down what you have found out or decided. If you are interrupted, the worker who "
        "takes over gets your notes and nothing else of this conversation, so note whatever was "
        "hard to learn. Your round goes on.",
        _object({"analysis": _text("One finding or decision a line, each clear by itself.")}),
    ),
    _tool(
        "decompose_mission",
        "Split your node into children, each done by a new worker, side by side where they can "
        "be. Use it only for work that is too large for one sitting or has independent parts, "
        "and note your analysis first. It ends your round: do not wait for the children or do "
        "their work. You are woken with their results.",
        _object(
            {"children": {"type": "array", "items": _CHILD}},
            analysis=_text("Why and how the work splits, unless you have just noted that."),
        ),
    ),
    _tool(
        "submit_mission",
        "Hand in your node's result, once the work is done and you have checked it. This is the "
        "only way to finish: nobody reads your messages. It ends your round, so change nothing "
        "afterwards.",
        _object(
            {
                "result": _text(
                    "A conclusion for someone who saw none of your work: the answer first, then "
                    "what you changed, how you checked it, and what is left open."
                )
            }
        ),
    ),
    _tool(
        "give_up_mission",
        "Fail your node because it can't be done as described. That is better than a result you "
        "don't believe: whoever asked for the node reads your reason and can try another way. It "
        "ends your round.",
        _object({"reason": _text("What you tried, what is in the way, and what would help.")}),
    ),
    _tool(
        "ask_owner",
        "Ask the mission's owner to decide something that you can't find out, where a wrong guess "
        "would be costly. Decide small things yourself. It ends your round, and you are woken "
        "with the answer.",
        _object(
            {
                "question": _text("One question, clear to someone who has not seen your work."),
                "assumption": _text("What you will do if nobody answers in time."),
            }
        ),
    ),
    _tool(
        "request_access",
        "Ask the owner to let your sandbox reach one host or path that the work can't do without. "
        "It ends your round, and you are woken with the answer.",
        _object(
            {
                "entry": _text("`fetch:HOST`, `read:/PATH` or `edit:/PATH`."),
                "reason": _text("Why the work needs it, in one sentence."),
            }
        ),
    ),
    _tool(
        "read_mission",
        "Read a node of this mission with nothing cut: its result, description, corrections, "
        "notes and children's results. Use it where your prompt says that something was left out.",
        _object(
            {},
            node=_text("The node's id. Left out, your own."),
            offset={"type": "integer", "description": "Where to go on, in a long answer."},
        ),
        read_only=True,
    ),
]
