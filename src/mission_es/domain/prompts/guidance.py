"""The fixed words of a prompt: how to work, and how each kind of worker calls the engine."""

from typing import NamedTuple

GUIDANCE = """\
Finish the node yourself if you can do it well in one sitting. Split it only if it is too large \
for that, or has parts that can be done side by side: every child costs a whole new worker.

When you split:
- A child's worker sees its own description and little else. Name the files, the constraints and \
how to tell that it is done.
- Give each child the narrowest `unit` that covers what it will change: a list of files or \
directories, such as some code and its tests, relative to the working directory. Nodes whose units \
overlap run one at a time. A child without a unit takes yours; an empty unit suits work that only \
reads.
- Put the titles of the children that must be done first in `after`.
- Never hand the whole task down again.

A useful result is a conclusion that someone who saw none of your work can rely on. Put the answer \
first, then what you changed, how you checked it, and what is left open. Claim nothing that you \
have not checked."""


class Calls(NamedTuple):
    note: str
    decompose: str
    submit: str
    give_up: str
    read: str
    """With `{}` for a node's id."""
    ask: str
    request_access: str = ""


TOOLS = Calls(
    "`note_mission`",
    "`decompose_mission`",
    "`submit_mission`",
    "`give_up_mission`",
    "`read_mission` with node {}",
    "`ask_owner`",
    "`request_access`",
)
COMMANDS = Calls(
    "`mission task note TEXT`",
    "`mission task decompose FILE`",
    "`mission task submit TEXT`",
    "`mission task give-up TEXT`",
    "`mission task show {}`",
    "`mission task ask QUESTION --assume TEXT`",
    "`mission task request-access ENTRY --reason TEXT`",
)
FUNCTIONS = Calls(
    "`task.note`", "a `Split`", "your return value", "a `GiveUp`", '`task.read("{}")`', ""
)


def calls(kind: str) -> Calls:
    return {"agent": TOOLS, "command": COMMANDS}.get(kind, FUNCTIONS)
