"""What happens next, and the command to type."""

from typing import NamedTuple

from mission_es.audit.explain.mission_history import MissionHistory, Statement
from mission_es.domain import events as e
from mission_es.domain import notices
from mission_es.domain.decide import budget, plan, retry
from mission_es.domain.quantities import format_duration, instant
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Mission, Node


class NextStep(NamedTuple):
    next: Statement
    command: str
    purpose: str
    """What the command is for, to complete "To ..."."""


def next_step(history: MissionHistory, trail: list[Node]) -> NextStep:
    """`trail` leads from the node that was asked about to the one that explains it."""
    node, focus, mission = trail[0], trail[-1], history.mission
    if node.terminal:
        return _ended(history, trail)
    if mission.plan_waits and mission.paused:
        held = history.cite("Nothing runs until you approve it or send it back.", mission.paused)
        command = f"mission approve {mission.id} --plan {plan.identity(mission)}"
        return NextStep(held, command, "approve the plan")
    if mission.paused:
        still = history.cite("Nothing runs until it is resumed.", mission.paused)
        return NextStep(
            still, f"mission resume {mission.id}{_budget_flags(history, mission)}", "carry on"
        )
    if focus.terminal:
        focus = node
    if asked := focus.question:
        then = "it goes by its own assumption" if asked.assumption else "that is denied"
        text = f"Without an answer by {instant(focus.answer_by)}, {then}."
        if (since := history.no_engine_since) is not None:
            text = f"No engine is alive, so nothing has run since {instant(since)}. {text}"
        return NextStep(history.cite(text, asked), notices.answer_command(focus), "answer")
    if (since := history.no_engine_since) is not None:
        last = history.last_engine_record(e.EngineStopped, e.EngineStarted)
        how = "has ended without a word" if history.world.engine.running else "was stopped"
        text = f"The engine {how}. Nothing is running, since {instant(since)}."
        return NextStep(history.cite(text, last), f"mission wait {mission.id}", "carry on")
    return _in_progress(history, focus)


def _ended(history: MissionHistory, trail: list[Node]) -> NextStep:
    node, mission = trail[0], history.mission
    if mission.erasure:
        gone = history.cite("Its texts were erased.", *history.events_of(None, e.Erasing))
        return NextStep(gone, f"mission log {mission.id}", "read what is left")
    if mission.deleted:
        gone = history.cite("The mission was deleted.", *history.events_of(None, e.Deleted))
        return NextStep(gone, f"mission log {mission.id}", "read its history")
    parent = next((parent for parent in node.parents if not parent.terminal), None)
    after = (
        f"Its parent {parent.id} reads this and goes on." if parent else "Nothing more will run."
    )
    then = history.cite(after, history.last_status_change(node))
    # Retrying the first cause reopens all that failed because of it.
    for candidate in reversed(trail) if node.status == "failed" else ():
        try:
            events = retry.retry(candidate, mission.owner)
        except Refusal:
            continue
        if any(isinstance(event, e.Retried) and node.id in event.reopened for event in events):
            return NextStep(then, f"mission retry {candidate.id}", "try again")
    return NextStep(then, f"mission result {node.id}", "read the result")


def _budget_flags(history: MissionHistory, mission: Mission) -> str:
    """The flags that raise each spent budget, without which `mission resume` is refused."""
    flags = {
        "max_cost": "--max-cost USD",
        "max_tokens": "--max-tokens N",
        "deadline_ms": "--deadline TIME",
    }
    return "".join(f" {flags[name]}" for name in budget.limits_to_raise(mission, history.now))


def _in_progress(history: MissionHistory, node: Node) -> NextStep:
    limits, since = history.mission.limits, history.last_status_change(node)
    follow = (f"mission wait {history.mission.id}", "follow it")
    if node.status == "running":
        text = (
            f"It is taken back after {format_duration(limits.stale_after_ms)} without output, "
            f"or {format_duration(node.longest_round_ms)} in all."
        )
        if node.attempts[-1].transcript:
            follow = (f"mission transcript {node.id} --follow", "watch it")
        return NextStep(history.cite(text, since), *follow)
    waiting = history.waiting_for(node) or {}
    text = "It starts by itself once that passes" if waiting else "It starts when its turn comes"
    if waiting.get("reason") == "worker":
        text = "It waits for an engine that has such a worker"
    elif waiting.get("reason") == "provider" and waiting["kind"] == "login":
        text = f"Log in to {waiting['provider']} again; it is then tried by itself"
    if node.failures:
        text += f"; {limits.max_failures - node.failures} more failed attempts would fail it"
        text = text.replace(" 1 more failed attempts", " one more failed attempt")
    return NextStep(history.cite(f"{text}. Waiting costs it nothing.", since), *follow)
