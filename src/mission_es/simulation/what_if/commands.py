"""The owner's commands: finding them in a log, and giving them again."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from mission_es.domain import events as e
from mission_es.domain.decide import owner, recovery, retry
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Node, walk
from mission_es.domain.world import World

Decide = Callable[[Node, int], list[e.Event]]


class Command(e.Event):
    verb: str
    mission: str
    node: str
    decide: Decide
    """Takes the node and the time."""


class Found(NamedTuple):
    command: Command | e.Created
    length: int
    """How many records it made."""


def read(log: Sequence[e.Record], index: int, world: World) -> Found | None:
    """The command that made this record, if one did. `world` is as it was just before."""
    stream = log[index].stream

    def found(verb: str, node: str, decide: Decide, length: int = 1) -> Found:
        return Found(Command(verb=verb, mission=stream, node=node, decide=decide), length)

    match event := log[index].event:
        case e.Created():
            return Found(event, 1)
        case e.Corrected(text=text, by=by):
            return found("adjust", event.node, lambda node, _: owner.adjust(node, text, by))
        case e.Retried(by=by):
            return found("retry", event.node, lambda node, _: retry.retry(node, by))
        case e.Answered(by=str(by)):
            reply = {None: event.text, True: "yes", False: "no"}[event.granted]
            return found("answer", event.node, lambda node, _: owner.answer(node, reply, by))
        case e.Resumed(by=by, budget=budget):
            return found("resume", stream, lambda root, now: owner.resume(root, by, now, budget))
        case e.Paused() as paused if paused.cause == "owner" or _unseen_budget(
            paused, world, stream
        ):
            return found("pause", stream, lambda root, _: _pause(root, paused))
        case e.Failed(cause="cancelled", by=str(by)) | e.Detached(by=by):
            # The log names what was cancelled, and not where the owner pointed.
            above = walk([world.nodes[event.node]], lambda n: (*n.parents, *n.after, *n.followers))
            ways: list[tuple[Node, Decide]] = [
                (world.missions[stream].root, lambda root, _: owner.cancel(root, by)),
                *((node, lambda node, _: owner.cancel_below(node, by)) for node in above),
            ]
            for node, decide in ways:
                with suppress(Refusal):
                    made = decide(node, 0)
                    recorded = [record.event for record in log[index : index + len(made)]]
                    at_once = len({x.cancel for x in recorded if isinstance(x, e.Failed)}) <= 1
                    if at_once and list(map(_target, made)) == list(map(_target, recorded)):
                        return found("cancel", node.id, decide, len(made))
    return None


def _unseen_budget(paused: e.Paused, world: World, mission: str) -> bool:
    """An export leaves out the budgets of other missions."""
    return paused.cause == "budget" and world.missions[mission].budget is None


def _pause(root: Node, paused: e.Paused) -> list[e.Event]:
    return recovery.halt(root.mission, paused) if owner.pause(root, root.mission.owner) else []


def _target(event: e.Event) -> tuple[str, object]:
    return event.name, getattr(event, "node", None)
