"""What happens next, and the command to type."""

from typing import NamedTuple

from mission_es.audit.explain.mission_history import MissionHistory, Statement
from mission_es.domain import events as e
from mission_es.domain import notices
from mission_es.domain.decide import budget, retry
from mission_es.domain.quantities import format_duration, instant
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Mission, Node


class NextStep(NamedTuple):
    next: Statement
    command: str
    purpose: str
    """What the command is for, to complete "To ..."."""


def next_step(case: MissionHistory, trail: list[Node]) -> NextStep:
    """`trail` leads from the node that was asked about to the one that explains it."""
    node, focus, mission = trail[0], trail[-1], case.mission
    if node.terminal:
        return _ended(case, trail)
    if mission.paused:
        still = case.say("Nothing runs until it is resumed.", mission.paused)
        return NextStep(still, f"mission resume {mission.id}{_raised(case, mission)}", "carry on")
    if focus.terminal:
        focus = node
    if asked := focus.question:
        then = "it goes by its own assumption" if asked.assumption else "that is denied"
        text = f"Without an answer by {instant(asked.until)}, {then}."
        return NextStep(case.say(text, asked), notices.answer_command(asked), "answer")
    if case.engine_gone or (case.engine and not case.world.engine.running):
        last = case.last_of_engine(e.EngineStopped, e.EngineStarted)
        how = "The engine has ended without a word" if case.engine_gone else "No engine is running"
        text = f"{how}, so nothing moves until one starts."
        return NextStep(case.say(text, last), f"mission wait {mission.id}", "carry on")
    return _going_on(case, focus)


def _ended(case: MissionHistory, trail: list[Node]) -> NextStep:
    node, mission = trail[0], case.mission
    if mission.deleted:
        gone = case.say("The mission was deleted.", *case.about(None, e.Deleted))
        return NextStep(gone, f"mission log {mission.id}", "read its history")
    parent = next((parent for parent in node.parents if not parent.terminal), None)
    after = (
        f"Its parent {parent.id} reads this and goes on." if parent else "Nothing more will run."
    )
    then = case.say(after, case.since(node))
    # Retrying the first cause reopens all that failed because of it.
    for candidate in reversed(trail) if node.status == "failed" else ():
        try:
            events = retry.retry(candidate, mission.owner)
        except Refusal:
            continue
        if any(isinstance(event, e.Retried) and node.id in event.reopened for event in events):
            return NextStep(then, f"mission retry {candidate.id}", "try again")
    return NextStep(then, f"mission result {node.id}", "read the result")


def _raised(case: MissionHistory, mission: Mission) -> str:
    """The flags that raise each spent budget, without which `mission resume` is refused."""
    flags = {
        "max_cost": "--max-cost USD",
        "max_tokens": "--max-tokens N",
        "deadline_ms": "--deadline TIME",
    }
    given = mission.budget
    return "".join(
        f" {flag}"
        for name, flag in flags.items()
        if given
        and budget.reached_limit(mission, type(given)(**{name: getattr(given, name)}), case.now)
    )


def _going_on(case: MissionHistory, node: Node) -> NextStep:
    limits, since = case.mission.limits, case.since(node)
    follow = (f"mission wait {case.mission.id}", "follow it")
    if node.status == "running":
        text = (
            f"It is taken back after {format_duration(limits.stale_after_ms)} without output, "
            f"or {format_duration(node.longest_round_ms)} in all."
        )
        if node.attempts[-1].transcript:
            follow = (f"mission transcript {node.id} --follow", "watch it")
        return NextStep(case.say(text, since), *follow)
    waiting = case.waiting_for(node) or {}
    text = "It starts by itself once that passes" if waiting else "It starts when its turn comes"
    if waiting.get("reason") == "worker":
        text = "It waits for an engine that has such a worker"
    elif waiting.get("reason") == "provider" and waiting["kind"] == "login":
        text = f"Log in to {waiting['provider']} again; it is then tried by itself"
    if node.failures:
        text += f"; {limits.max_failures - node.failures} more failed attempts would fail it"
        text = text.replace(" 1 more failed attempts", " one more failed attempt")
    return NextStep(case.say(f"{text}. Waiting costs it nothing.", since), *follow)
