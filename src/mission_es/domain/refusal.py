"""The exception for a request that the rules don't allow, and its stable codes."""

from typing import Literal

Code = Literal[
    # what was asked for
    "not-found",
    "ambiguous-id",
    "blank-text",
    "bad-input",
    "too-large",
    "bad-setting",
    # who asked
    "unauthenticated",
    "not-owner",
    "no-authority",
    # the state of the tree
    "terminal",
    "has-children",
    "not-dispatchable",
    "not-root",
    "not-failed",
    "not-retryable",
    "not-finished",
    "not-deletable",
    "not-landable",
    "nothing-to-cancel",
    "nothing-to-answer",
    "question-changed",
    "plan-changed",
    "unread-result",
    "closed",
    "budget-spent",
    "already-exists",
    # a decomposition
    "analysis-missing",
    "no-children",
    "too-many-children",
    "depth-exceeded",
    "node-limit",
    "repeats-ancestor",
    "nothing-new",
    "bad-after",
    # the machine
    "unit-busy",
    "capacity-busy",
    "no-worker",
    "store-busy",
    "store-unavailable",
    "store-too-new",
]


class Refusal(Exception):
    """A request that was refused whole. `code` is stable; the message says what to do instead."""

    def __init__(self, code: Code, message: str, follow_up: str | None = None) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.follow_up = follow_up
        """The goal of a follow-up that would mend it. The message's last line starts that one."""

    def __str__(self) -> str:
        return self.message
