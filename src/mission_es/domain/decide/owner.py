"""The decisions for the owner's commands: which events each one records, or why it is refused.

`decide` is the entry point. The commands themselves are in `domain/commands.py`. A parameter `by`
is the name of whoever gave the command, which its events record.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from mission_es.domain import commands, notices, quantities, text
from mission_es.domain import events as e
from mission_es.domain.decide import attachment, configuration, failure, plan, recovery, retry
from mission_es.domain.decide import budget as budgets
from mission_es.domain.decide.actor import actor
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Correction, Mission, Node, walk
from mission_es.domain.values import Budget

MAX_CORRECTION = 20_000
MAX_CORRECTIONS = 1_000

_YES = {"yes", "y", "allow", "ok"}
_NO = {"no", "n", "deny"}

_CLOSING = (commands.Finish, commands.Delete, commands.Orphan)
"""The commands that an erased mission still takes."""

C = TypeVar("C", bound=commands.Command)
Decision = Callable[[C, Node, int], list[e.Event]]
"""Takes the command, the node that its id names, and the time."""

DECISIONS: dict[type[commands.Command], Decision[Any]] = {}


def decide(command: commands.Command, node: Node, now: int) -> list[e.Event]:
    """The events that a command records. The caller has checked that its owner may see `node`."""
    erasure, closes = node.mission.erasure, isinstance(command, _CLOSING)
    if erasure and not isinstance(command, commands.Erase) and (erasure == "begun" or not closes):
        raise Refusal("closed", f"Mission {node.mission.id} was erased; start a new one.")
    return marked(DECISIONS[type(command)](command, node, now), command.via)


def marked(events: list[e.Event], via: commands.Interface) -> list[e.Event]:
    """Add the interface to the events that name who acted. The others are mere consequences."""
    return [
        event.model_copy(update={"via": via})
        if isinstance(event, e.Commanded) and getattr(event, "by", None)
        else event
        for event in events
    ]


def decides(kind: type[C]) -> Callable[[Decision[C]], Decision[C]]:
    """Register a function as the decision for one kind of command."""

    def register(decision: Decision[C]) -> Decision[C]:
        DECISIONS[kind] = decision
        return decision

    return register


@decides(commands.Adjust)
def _adjust(command: commands.Adjust, node: Node, now: int) -> list[e.Event]:
    return adjust(node, command.text, command.by, command.replan, command.plan)


@decides(commands.Answer)
def _answer(command: commands.Answer, node: Node, now: int) -> list[e.Event]:
    return answer(node, command.text, command.by, command.question)


@decides(commands.Approve)
def _approve(command: commands.Approve, node: Node, now: int) -> list[e.Event]:
    return plan.approve(_require_root(node), command.by, command.plan)


@decides(commands.Configure)
def _configure(command: commands.Configure, node: Node, now: int) -> list[e.Event]:
    return configuration.configure(_require_root(node), command)


@decides(commands.Attach)
def _attach(command: commands.Attach, node: Node, now: int) -> list[e.Event]:
    _require_unfinished(node)
    return attachment.attach(node, command.by, now)


@decides(commands.Pause)
def _pause(command: commands.Pause, node: Node, now: int) -> list[e.Event]:
    return pause(node, command.by)


@decides(commands.Resume)
def _resume(command: commands.Resume, node: Node, now: int) -> list[e.Event]:
    deadline_ms = quantities.milliseconds(command.deadline) if command.deadline else None
    given = {
        "max_cost": command.max_cost,
        "max_tokens": command.max_tokens,
        "deadline_ms": deadline_ms,
    }
    lifted = [name for name, limit in given.items() if limit == "none"]
    budget = Budget.model_validate(given | dict.fromkeys(lifted))
    return resume(node, command.by, now, budget if lifted or budget != Budget() else None, lifted)


@decides(commands.Retry)
def _retry(command: commands.Retry, node: Node, now: int) -> list[e.Event]:
    return retry.retry(node, command.by)


@decides(commands.Cancel)
def _cancel(command: commands.Cancel, node: Node, now: int) -> list[e.Event]:
    plan.require_unchanged(node, command.plan, cancels_below=command.below)
    return cancel_below(node, command.by) if command.below else cancel(node, command.by)


@decides(commands.Finish)
def _finish(command: commands.Finish, node: Node, now: int) -> list[e.Event]:
    return finish(node, command.by)


@decides(commands.Delete)
def _delete(command: commands.Delete, node: Node, now: int) -> list[e.Event]:
    return delete(node, command.by)


@decides(commands.Erase)
def _erase(command: commands.Erase, node: Node, now: int) -> list[e.Event]:
    mission = _require_root(node, ", which is erased whole")
    if not node.terminal:
        raise Refusal("not-finished", f"Mission {node.id} is still {node.status}; cancel it first.")
    if mission.workers:
        raise Refusal("not-finished", f"A worker of {node.id} is still ending; try again shortly.")
    return [] if mission.erasure else [e.Erasing(by=command.by)]


@decides(commands.Orphan)
def _orphan(command: commands.Orphan, node: Node, now: int) -> list[e.Event]:
    return orphan(node.mission, command.by)


def _require_unfinished(node: Node) -> None:
    if node.mission.archived or node.mission.deleted:
        raise Refusal("closed", f"Mission {node.mission.id} is closed; start a new one.")
    if node.terminal:
        advice = "retry it, or " if node.status == "failed" else ""
        raise Refusal(
            "terminal", f"Node {node.id} is {node.status} already; {advice}start a new mission."
        )


def _require_root(node: Node, instead: str = "") -> Mission:
    if node.parents:
        raise Refusal(
            "not-root",
            f"{node.id} is one node of mission {node.mission.id}; name the mission{instead}.",
        )
    return node.mission


def adjust(
    node: Node, correction: object, by: str, replan: bool = False, seen_plan: str | None = None
) -> list[e.Event]:
    _require_unfinished(node)
    plan.require_unchanged(node, seen_plan, cancels_below=replan)
    words = text.required(correction, "correction", MAX_CORRECTION)
    events: list[e.Event] = []
    if Correction(words, node.id) not in node.corrections:
        if len(node.corrections) >= MAX_CORRECTIONS:
            raise Refusal("too-large", f"A node keeps {MAX_CORRECTIONS:,} corrections at most.")
        events.append(e.Corrected(node=node.id, text=words, by=by))
    if node.mission.plan_waits and not node.parents:
        events += [*cancel_below(node, by, ", who sent the plan back"), e.Resumed(by=by)]
    elif replan and node.awaited:
        events += cancel_below(node, by, ", to plan again")
    return events


def cancel(root: Node, by: str) -> list[e.Event]:
    mission = _require_root(root, ", or cancel below the node's parent")
    _require_unfinished(root)
    unfinished = (node for node in mission.nodes.values() if not node.terminal)
    return failure.cancelled(mission, unfinished, f"Cancelled by {actor(mission, by)}.", by)


def cancel_below(node: Node, by: str, purpose: str = "") -> list[e.Event]:
    """Cancel the work that only this node waits for. Shared children are detached, and go on."""
    _require_unfinished(node)
    if not node.awaited:
        raise Refusal(
            "nothing-to-cancel", f"Node {node.id} has no unfinished children; adjust it instead."
        )

    mission = node.mission
    reason = f"Cancelled by {actor(mission, by)}{purpose}."
    needed = set(walk([mission.root, node], lambda other: [] if other is node else other.needs()))
    to_cancel = [other for other in walk(node.waits_on(), Node.needs) if other not in needed]
    to_cancel = list(walk(to_cancel, lambda other: (f for f in other.followers if not f.terminal)))
    kept = [child for child in node.waits_on() if child in needed]
    return [
        *failure.cancelled(mission, to_cancel, reason, by),
        *(e.Detached(node=node.id, child=child.id, by=by) for child in kept),
    ]


def pause(root: Node, by: str) -> list[e.Event]:
    mission = _require_root(root)
    _require_unfinished(root)
    if mission.paused:
        return []
    reason = f"{actor(mission, by).capitalize()} paused it."
    return recovery.pause_mission(mission, e.Paused(cause="owner", reason=reason, by=by))


def resume(
    root: Node, by: str, now: int, budget: Budget | None = None, lifted: Sequence[str] = ()
) -> list[e.Event]:
    """End a pause. The given parts of `budget` replace the mission's, and the `lifted` ones go."""
    mission = _require_root(root)
    _require_unfinished(root)
    if mission.plan_waits:
        raise Refusal("not-dispatchable", plan.awaiting_approval(mission.id).reason)
    if budget and mission.budget:
        budget = mission.budget.model_copy(
            update=budget.model_dump(exclude_none=True) | dict.fromkeys(lifted)
        )
    if reason := budgets.reached_limit(mission, budget or mission.budget, now):
        raise Refusal("budget-spent", f"{reason} Raise the limit as you resume.")
    return [e.Resumed(by=by, budget=budget)] if mission.paused or budget else []


def answer(node: Node, words: object, by: str, number: int | None = None) -> list[e.Event]:
    """Answer the question with this number, or else the one open question of a node or mission."""
    _require_unfinished(node)
    reply = text.required(words, "answer", MAX_CORRECTION)
    asker = _asker(node, number)
    assert asker.question
    if number is None and (node.question_lapsed if node.parents else node.mission.question_lapsed):
        raise question_changed("An earlier question has ended without an answer", asker)
    granted = None
    if not asker.question.assumption:
        word = reply.strip(" .!\r\n").lower()
        if word not in _YES | _NO:
            raise Refusal("bad-input", "This asks for a permission; answer yes or no.")
        granted = word in _YES
    return [e.Answered(node=asker.id, text=reply, granted=granted, by=by)]


def _asker(node: Node, number: int | None) -> Node:
    """The node whose open question an answer is for. A root stands for its whole mission."""
    nodes = node.mission.nodes
    scope = [node] if node.parents else [nodes[id] for id in sorted(node.mission.asking)]
    asking = [each for each in scope if each.question]
    if not asking:
        raise Refusal("nothing-to-answer", f"{node.id} has no open question.")
    if number is not None:
        if found := next((each for each in asking if each.question_number == number), None):
            return found
        raise question_changed(f"Question {number} is not open", asking[0])
    if len(asking) > 1 and not node.question:
        ids = ", ".join(each.id for each in asking[:10])
        raise Refusal("ambiguous-id", f"Several nodes have a question; name one of {ids}.")
    return node if node.question else asking[0]


def question_changed(cause: str, asker: Node) -> Refusal:
    """The refusal of an answer that may be meant for another question. It shows the open one."""
    asked = asker.question
    assert asked
    verb = "asks" if asked.assumption else "asks for permission to"
    return Refusal(
        "question-changed",
        f"{cause}, so your answer was not taken. In question {asker.question_number}, {asker.id} "
        f"{verb}: {asked.question}\nTo answer that: {notices.answer_command(asker)}",
    )


def read_result(root: Node, by: str, via: commands.Interface = "python") -> list[e.Event]:
    unread = root.terminal and not root.parents and not root.mission.read
    unread &= root.mission.erasure != "begun"  # nothing is appended during the rewrite
    return [e.ResultRead(by=by, via=via)] if unread else []


def finish(root: Node, by: str) -> list[e.Event]:
    mission = _require_root(root)
    if not root.terminal:
        raise Refusal(
            "not-finished", f"Mission {root.id} is still {root.status}; wait for it or cancel it."
        )
    if not mission.read:
        raise Refusal("unread-result", f"Read the result of mission {root.id} first.")
    return [] if mission.archived else [e.Archived(by=by)]


def delete(root: Node, by: str) -> list[e.Event]:
    mission = _require_root(root, ", which is deleted whole")
    if not root.terminal:
        raise Refusal(
            "not-deletable", f"Mission {root.id} is still {root.status}; cancel it first."
        )
    return [] if mission.deleted else [e.Deleted(by=by)]


def orphan(mission: Mission, by: str = commands.LOCAL_OWNER) -> list[e.Event]:
    """Cancel and delete a mission whose owner no longer exists."""
    unfinished = (node for node in mission.nodes.values() if not node.terminal)
    ended = failure.cancelled(mission, unfinished, "Its owner no longer exists.", by)
    return [] if mission.deleted else [*ended, e.Deleted(by=by)]
