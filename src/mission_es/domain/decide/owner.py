"""What the owner of a mission may do. `by` names who does it, for the log."""

from mission_es.domain import budget as budgets
from mission_es.domain import events as e
from mission_es.domain import text
from mission_es.domain.decide import failure, recovery
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Correction, Mission, Node, walk
from mission_es.domain.values import Budget

MAX_CORRECTION = 20_000
MAX_CORRECTIONS = 1_000

_YES = {"yes", "y", "allow", "ok"}
_NO = {"no", "n", "deny"}


def authorise(mission: Mission, owner: str | None) -> None:
    """With no owner named it is the store's operator who asks, and who may do anything."""
    if owner is not None and owner != mission.owner:
        raise Refusal("no-authority", f"Only its owner may see or steer mission {mission.id}.")


def visible(mission: Mission) -> None:
    if mission.deleted:
        raise Refusal(
            "not-found",
            f"Mission {mission.id} was deleted; `mission log {mission.id}` has its history.",
        )


def _unfinished(node: Node) -> None:
    if node.mission.archived or node.mission.deleted:
        raise Refusal("closed", f"Mission {node.mission.id} is closed; start a new one.")
    if node.terminal:
        advice = "retry it, or " if node.status == "failed" else ""
        raise Refusal(
            "terminal", f"Node {node.id} is {node.status} already; {advice}start a new mission."
        )


def _whole(node: Node, instead: str = "") -> Mission:
    if node.parents:
        raise Refusal(
            "not-root",
            f"{node.id} is one node of mission {node.mission.id}; name the mission{instead}.",
        )
    return node.mission


def adjust(node: Node, correction: object, by: str, replan: bool = False) -> list[e.Event]:
    _unfinished(node)
    words = text.required(correction, "correction", MAX_CORRECTION)
    events: list[e.Event] = []
    if Correction(words, node.id) not in node.corrections:
        if len(node.corrections) >= MAX_CORRECTIONS:
            raise Refusal("too-large", f"A node keeps {MAX_CORRECTIONS:,} corrections at most.")
        events.append(e.Corrected(node=node.id, text=words, by=by))
    if replan and node.awaited:
        events += cancel_below(node, by, "Cancelled by the owner, to plan again.")
    return events


def cancel(root: Node, by: str) -> list[e.Event]:
    mission = _whole(root, ", or cancel below the node's parent")
    _unfinished(root)
    unfinished = (node for node in mission.nodes.values() if not node.terminal)
    return failure.cancelled(mission, unfinished, "Cancelled by the owner.", by)


def cancel_below(node: Node, by: str, reason: str = "Cancelled by the owner.") -> list[e.Event]:
    """Fail what only this node needs. What others need too goes on without it."""
    _unfinished(node)
    if not node.awaited:
        raise Refusal(
            "nothing-to-cancel", f"Node {node.id} has no unfinished children; adjust it instead."
        )

    mission = node.mission
    needed = set(walk([mission.root, node], lambda other: [] if other is node else other.needs()))
    doomed = [other for other in walk(node.waits_on(), Node.needs) if other not in needed]
    doomed = list(walk(doomed, lambda other: (f for f in other.followers if not f.terminal)))
    kept = [child for child in node.waits_on() if child in needed]
    return [
        *failure.cancelled(mission, doomed, reason, by),
        *(e.Detached(node=node.id, child=child.id, by=by) for child in kept),
    ]


def pause(root: Node, by: str) -> list[e.Event]:
    mission = _whole(root)
    _unfinished(root)
    if mission.paused:
        return []
    return recovery.halt(mission, e.Paused(cause="owner", reason="The owner paused it.", by=by))


def resume(root: Node, by: str, now: int, budget: Budget | None = None) -> list[e.Event]:
    """Carry on. The parts of `budget` that are given replace the mission's."""
    mission = _whole(root)
    _unfinished(root)
    if budget and mission.budget:
        budget = mission.budget.model_copy(update=budget.model_dump(exclude_none=True))
    if reason := budgets.spent(mission, budget or mission.budget, now):
        raise Refusal("budget-spent", f"{reason} Raise the limit as you resume.")
    return [e.Resumed(by=by, budget=budget)] if mission.paused or budget else []


def answer(node: Node, words: object, by: str) -> list[e.Event]:
    """Answer a node's question. A mission's id will do while only one of its nodes asks."""
    _unfinished(node)
    reply = text.required(words, "answer", MAX_CORRECTION)
    asking = [node.id] if node.question or node.parents else sorted(node.mission.asking)
    questions = [asked for id in asking if (asked := node.mission.nodes[id].question)]
    if not questions:
        raise Refusal("nothing-to-answer", f"{node.id} has no open question.")
    if len(questions) > 1:
        ids = ", ".join(asked.node for asked in questions[:10])
        raise Refusal("ambiguous-id", f"Several nodes have a question; name one of {ids}.")
    granted = None
    if not questions[0].assumption:
        word = reply.strip(" .!\r\n").lower()
        if word not in _YES | _NO:
            raise Refusal("bad-input", "This asks for a permission; answer yes or no.")
        granted = word in _YES
    return [e.Answered(node=questions[0].node, text=reply, granted=granted, by=by)]


def read_result(root: Node, by: str) -> list[e.Event]:
    unread = root.terminal and not root.parents and not root.mission.read
    return [e.ResultRead(by=by)] if unread else []


def finish(root: Node, by: str) -> list[e.Event]:
    mission = _whole(root)
    if not root.terminal:
        raise Refusal(
            "not-finished", f"Mission {root.id} is still {root.status}; wait for it or cancel it."
        )
    if not mission.read:
        raise Refusal("unread-result", f"Read the result of mission {root.id} first.")
    return [] if mission.archived else [e.Archived(by=by)]


def delete(root: Node, by: str) -> list[e.Event]:
    mission = _whole(root, ", which is deleted whole")
    if not root.terminal:
        raise Refusal(
            "not-deletable", f"Mission {root.id} is still {root.status}; cancel it first."
        )
    return [] if mission.deleted else [e.Deleted(by=by)]


def orphan(mission: Mission, by: str = "operator") -> list[e.Event]:
    """The owner no longer exists."""
    unfinished = (node for node in mission.nodes.values() if not node.terminal)
    ended = failure.cancelled(mission, unfinished, "Its owner no longer exists.", by)
    return [] if mission.deleted else [*ended, e.Deleted(by=by)]
