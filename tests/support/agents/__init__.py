"""Coding agents for tests: real ones on a scripted model, and a fake one that starts quickly.

@real_agents("opencode", "claude")
def test_an_agent_submits(agent):
    agent.model.on("Say hello", Shell("touch hello"), submit("hello"))
    subprocess.run(["mission", "run", "Say hello", "--agent", agent.name], check=True)
"""

from .faking import FakeAgent
from .real import real_agents
from .script import (
    Billed,
    Call,
    Fail,
    Hang,
    Read,
    Say,
    Shell,
    Stall,
    Write,
    decompose,
    note,
    submit,
)

__all__ = [
    "Billed",
    "Call",
    "Fail",
    "FakeAgent",
    "Hang",
    "Read",
    "Say",
    "Shell",
    "Stall",
    "Write",
    "decompose",
    "note",
    "real_agents",
    "submit",
]
