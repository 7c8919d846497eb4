"""Rebuilding the owner's commands from a log, so that a what-if run can give them again."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

from mission_es.domain import commands
from mission_es.domain import events as e
from mission_es.domain.decide import owner, recovery
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Node, walk
from mission_es.domain.values import Budget
from mission_es.domain.world import World

Decide = Callable[[Node, int], list[e.Event]]

_BY_EVENT_NAME = {kind.recorded_as: kind for kind in commands.COMMANDS.values() if kind.recorded_as}


class RecordedCommand(e.Event):
    """One of the owner's commands, as an entry in a recording."""

    verb: str
    mission: str
    node: str
    decide: Decide
    """Takes the node and the time."""


_OUTSIDE_CAUSES = ("owner", "environment")
"""Pauses that no rule of the engine decides, so a re-run has to be given them."""


class FoundCommand(NamedTuple):
    command: RecordedCommand | e.Created
    length: int
    """How many records the command made."""


def read(log: Sequence[e.Record], index: int, world: World) -> FoundCommand | None:
    """The command that made this record, if one did. `world` is as it was just before."""
    stream = log[index].stream

    def found(
        command: commands.Command, length: int = 1, decide: Decide | None = None
    ) -> FoundCommand:
        decide = decide or partial(owner.decide, command)
        entry = RecordedCommand(verb=command.name, mission=stream, node=command.id, decide=decide)
        return FoundCommand(entry, length)

    match event := log[index].event:
        case e.Created():
            return FoundCommand(event, 1)
        case e.Corrected() if event.node == stream and world.missions[stream].plan_waits:
            # Sending a plan back also cancels its nodes and ends the pause.
            back = commands.Adjust(stream, event.text, owner=event.by)
            return found(back, len(owner.decide(back, world.nodes[stream], 0)))
        case e.Attached():
            return found(commands.Attach(event.node, owner=event.by))
        case e.PlanApproved():
            return found(commands.Approve(stream, owner=event.by), 2)  # the second is `Resumed`
        case e.Reconfigured():
            # The pause and the resumption around it are read as commands of their own.
            return found(commands.Configure(stream), decide=partial(_as_recorded, event))
        case e.Resumed(budget=None) if index and isinstance(log[index - 1].event, e.Reconfigured):
            # Unlike the owner's own, this resumption is not refused for a spent budget.
            return found(commands.Resume(stream), decide=partial(_end_pause, event))
        case e.Answered(by=str(by)):
            reply = {None: event.text, True: "yes", False: "no"}[event.granted]
            answer = commands.Answer(event.node, reply, owner=by)
            return found(answer, decide=partial(_answer, answer))
        case e.Resumed(by=by):
            budget = event.budget or Budget()
            lifted: Literal["none"] | None = "none" if event.budget else None
            deadline = budget.deadline_ms and budget.deadline_ms / 1000
            return found(
                commands.Resume(
                    stream,
                    budget.max_cost or lifted,
                    budget.max_tokens or lifted,
                    deadline,
                    owner=by,
                )
            )
        case e.Paused() if event.cause in _OUTSIDE_CAUSES or _unseen_budget(event, world, stream):
            return found(commands.Pause(stream, owner=event.by), decide=partial(_pause, event))
        case e.Failed(cause="cancelled", by=str(by)) | e.Detached(by=by):
            cancel = _find_cancel(log, index, world.nodes[event.node], by)
            return cancel and found(*cancel)
    if kind := _BY_EVENT_NAME.get(event.name):
        values = dict(event)
        arguments = {f.name: values[f.name] for f in kind.own_fields() if f.name in values}
        return found(kind(values.get("node") or stream, owner=values["by"], **arguments))
    return None


def _find_cancel(
    log: Sequence[e.Record], index: int, first: Node, by: str
) -> tuple[commands.Cancel, int] | None:
    """The cancel whose events begin at `index`, and how many they are.

    The log names the nodes that were cancelled, but not the node that the command named. So each
    cancel that could have reached `first` is tried, until one gives the recorded events.
    """
    mission = first.mission
    related = walk([first], lambda node: (*node.parents, *node.after, *node.followers))
    for cancel in (
        commands.Cancel(mission.id, owner=by),
        *(commands.Cancel(node.id, below=True, owner=by) for node in related),
    ):
        with suppress(Refusal):
            made = owner.decide(cancel, mission.nodes[cancel.id], 0)
            recorded = [record.event for record in log[index : index + len(made)]]
            cancels = {x.cancel for x in recorded if isinstance(x, e.Failed)}
            # A cancel further down the tree begins with the same events, but has fewer.
            goes_on = any(
                r.stream == mission.id
                and isinstance(r.event, e.Failed)
                and r.event.cancel in cancels
                for r in log[index + len(made) : index + len(made) + 1]
            )
            at_once = len(cancels) <= 1 and not goes_on
            if at_once and list(map(_target, made)) == list(map(_target, recorded)):
                return cancel, len(made)
    return None


def _unseen_budget(paused: e.Paused, world: World, mission: str) -> bool:
    """An export leaves out other missions' budgets, so their budget pauses count as commands."""
    known = world.missions[mission]
    return paused.cause == "budget" and (known.budget is None or known.batch is not None)


def _as_recorded(event: e.Event, root: Node, now: int) -> list[e.Event]:
    if root.status == "done":
        raise Refusal("terminal", f"Mission {root.id} is done already.")
    return [event]


def _end_pause(resumed: e.Resumed, root: Node, now: int) -> list[e.Event]:
    return [resumed] if root.mission.paused and not root.mission.plan_waits else []


def _answer(answer: commands.Answer, node: Node, now: int) -> list[e.Event]:
    """Answer the node's open question, whose number may differ from the recorded one's."""
    return owner.decide(replace(answer, question=node.question_number), node, now)


def _pause(paused: e.Paused, root: Node, now: int) -> list[e.Event]:
    """Pause as the command would, but with the recorded cause and reason."""
    would_pause = owner.decide(commands.Pause(root.id), root, now)
    return recovery.pause_mission(root.mission, paused) if would_pause else []


def _target(event: e.Event) -> tuple[str, object]:
    return event.name, getattr(event, "node", None)
