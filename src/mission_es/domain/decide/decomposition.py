"""Splitting a node: which children are new, which exist already, and when to refuse.

A child with the same title and description as a node below its parent or its parent's siblings
reuses that node, unless it is marked `fresh` or has `after`, or that node has failed. A child that
repeats one of its ancestors is refused.
"""

from collections.abc import Callable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from mission_es.domain import events as e
from mission_es.domain import text
from mission_es.domain.decide import new_node, plan, work
from mission_es.domain.refusal import Refusal
from mission_es.domain.requests import Child
from mission_es.domain.state import Node, walk
from mission_es.domain.values import Clocks, NewNode, Reuse

Identity = tuple[str, str]

MAX_CHARACTERS = 16_000_000
"""Of all the children of one call."""
MAX_PREREQUISITES = 100_000


def decompose(
    node: Node,
    attempt_number: int,
    children: Sequence[Child],
    new_id: Callable[[], str],
    analysis: str | None = None,
    ended: bool = False,
    clocks: Clocks | None = None,
) -> list[e.Event]:
    """Create the children and block the node. `analysis`, if given, is noted first.

    A refusal leaves no child behind.
    """
    check_shape(node, attempt_number, children)
    noted = [] if analysis is None else work.note(node, attempt_number, analysis)
    if analysis is None and not node.attempts[-1].noted:
        raise Refusal(
            "analysis-missing",
            "Write down your analysis as a note in this attempt first, then decompose.",
        )
    identities = [text.identity(*new_node.title_and_description(child)) for child in children]
    existing = _reusable(node, identities)

    ids: list[str] = []
    made: dict[Identity, str] = {}
    new: set[int] = set()
    for index, (child, identity) in enumerate(zip(children, identities, strict=True)):
        match = existing[identity].id if identity in existing else made.get(identity)
        if match is None or child.fresh or child.after:
            match = new_id()
            made.setdefault(identity, match)
            new.add(index)
        ids.append(match)
    _check_growth(node, len(new), existing)

    after = _prerequisites(children, identities, ids)
    entries = tuple(
        _new_child(node, child, id, after.get(id, ()))
        if index in new
        else Reuse(reused=id, context=text.optional(child.context, "context"))
        for index, (child, id) in enumerate(zip(children, ids, strict=True))
    )
    return [
        *noted,
        e.Decomposed(
            node=node.id,
            attempt=attempt_number,
            children=entries,
            worker_ended=ended,
            clocks=clocks,
        ),
        *([plan.awaiting_approval(node.id)] if node.mission.plan_unapproved else []),
    ]


def check_shape(node: Node, attempt_number: int, children: Sequence[Child]) -> None:
    """The checks that need no search of the tree. Make them before reserving ids."""
    work.authorise(node, attempt_number)
    if node.mission.paused:
        raise Refusal("not-dispatchable", "The mission is paused; split it once it is resumed.")
    if node.is_reviewer:
        raise Refusal("depth-exceeded", "A reviewer can't split its work; submit your verdict.")
    limits = node.mission.limits
    if not isinstance(children, Sequence) or not all(isinstance(c, Child) for c in children):
        raise Refusal("bad-input", "The children must be a list of Child.")
    if not children:
        raise Refusal("no-children", "Name at least one child, or submit a result instead.")
    if len(children) > limits.max_children:
        raise Refusal(
            "too-many-children",
            f"{len(children)} children are more than the {limits.max_children} allowed at once; "
            "group them, and let the groups split again.",
        )
    words = [each for child in children for each in (child.title, child.description, child.context)]
    if sum([len(each) for each in words if isinstance(each, str)]) > MAX_CHARACTERS:
        raise Refusal(
            "too-large",
            f"The children have more than {MAX_CHARACTERS:,} characters in all; "
            "put what they share in a file and name the file instead.",
        )
    if node.depth >= limits.max_depth:
        raise Refusal(
            "depth-exceeded",
            f"This node is at the greatest depth, {limits.max_depth}; do the work yourself "
            "and submit, or give up with a reason.",
        )


def _check_growth(node: Node, new: int, existing: Mapping[Identity, Node]) -> None:
    remaining = node.mission.limits.max_nodes - len(node.mission.nodes)
    if new > max(remaining, 0):
        raise Refusal(
            "node-limit",
            f"The mission has room for {max(remaining, 0)} more nodes, not {new}; "
            "ask for fewer, or do the work yourself and submit.",
        )
    if not new and all(other.terminal for other in existing.values()):
        raise Refusal(
            "nothing-new",
            f"All of these children are done already ({', '.join(n.id for n in existing.values())})"
            "; use their results and submit, or mark a child `fresh` to run it again.",
        )


def _reusable(node: Node, identities: list[Identity]) -> dict[Identity, Node]:
    """The existing nodes that these children would repeat."""
    known = node.mission.identities
    wanted = {identity for identity in identities if hash(identity) in known}
    if not wanted:
        return {}
    for above in walk([node], lambda other: other.parents):
        if text.identity(above.title, above.description) in wanted:
            raise Refusal(
                "repeats-ancestor",
                f'The child "{text.one_line(above.title, 80)}" is the same task as {above.id}, '
                "which you are already working on; describe a smaller part of it, or do it "
                "yourself and submit.",
            )
    waiting_on_us = set(walk([node], lambda other: (*other.parents, *other.followers)))
    siblings = (sibling for parent in node.parents for sibling in parent.children)
    found: dict[Identity, Node] = {}
    for other in walk([node, *siblings], lambda other: other.children):
        identity = text.identity(other.title, other.description)
        usable = identity in wanted and other.status != "failed" and other not in waiting_on_us
        # The youngest, since a repeat marked `fresh` supersedes the older result.
        if usable and (identity not in found or other.order > found[identity].order):
            found[identity] = other
    return found


def _prerequisites(
    children: Sequence[Child], identities: list[Identity], ids: list[str]
) -> dict[str, tuple[str, ...]]:
    if not any(child.after for child in children):
        return {}
    by_title: dict[str, list[str]] = {}
    for (title, _), id in zip(identities, ids, strict=True):
        by_title.setdefault(title, []).append(id)
    after: dict[str, dict[str, None]] = {}
    count = 0
    for child, id in zip(children, ids, strict=True):
        for title in [child.after] if isinstance(child.after, str) else child.after or ():
            key, _ = text.identity(text.required(title, "title in `after`", text.MAX_TITLE), "")
            others = [other for other in by_title.get(key, ()) if other != id]
            if not others:
                raise Refusal(
                    "bad-after",
                    f'`after` names "{text.one_line(text.repair(title), 80)}", which is not the '
                    "title of another child in this call; spell the titles alike.",
                )
            if (count := count + len(others)) > MAX_PREREQUISITES:
                raise Refusal(
                    "too-large",
                    f"The `after` lists name more than {MAX_PREREQUISITES:,} children in all; "
                    "group the children, and let one group run after another.",
                )
            after.setdefault(id, {}).update(dict.fromkeys(others))
    try:
        TopologicalSorter(after).prepare()
    except CycleError:
        raise Refusal(
            "bad-after", "The children run `after` each other in a circle; let one go first."
        ) from None
    return {id: tuple(first) for id, first in after.items()}


def _new_child(parent: Node, child: Child, id: str, after: tuple[str, ...]) -> NewNode:
    worker = new_node.worker_for(child, parent.worker, parent.mission.created.profiles)
    return new_node.create(
        id,
        child,
        worker,
        parent.mission.limits,
        parent.mission.created.directory,
        parent_unit=parent.unit,
        after=after,
        own_worker=worker is not parent.worker,
    )
