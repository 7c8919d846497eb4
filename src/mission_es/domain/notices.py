"""The texts of notices. The fold adds a notice to its mission, and `Notified` removes it."""

from mission_es.domain import events as e
from mission_es.domain.caveats import caveats
from mission_es.domain.quantities import instant
from mission_es.domain.state import Mission, Node, Notice
from mission_es.domain.text import one_line
from mission_es.domain.values import Outage


def add(kind: str, node: Node, text: str, record: e.Record) -> None:
    """The id is derived from the event, so it stays the same across retries and restarts."""
    mission = node.mission
    notice = Notice(
        f"{mission.id}-{record.version}-{node.id}-{kind}",
        kind,
        mission.id,
        node.id,
        text,
        record.at,
        figures(node, record.event),
    )
    mission.notices[notice.id] = notice


def awaiting_cost(mission: Mission) -> Notice | None:
    """The notice of its ending, while the root's agent may still report its last model call."""
    root, attempt = mission.root, mission.root.live
    if not (root.terminal and attempt and attempt.conversation and attempt.state == "lingering"):
        return None
    return next((each for each in reversed(mission.notices.values()) if each.kind == "ended"), None)


def update_cost(mission: Mission) -> None:
    if notice := awaiting_cost(mission):
        figures = {**notice.figures, "cost": mission.cost, "tokens": mission.tokens}
        mission.notices[notice.id] = notice._replace(figures=figures)


def figures(node: Node, event: e.Event | None = None) -> dict[str, int | float | str | None]:
    """The node's counts and the mission's spending, and the times that the event names."""
    mission = node.mission
    found: dict[str, int | float | str | None] = {
        "status": node.status,
        "attempts": len(node.attempts),
        "failures": node.failures,
        "stalls": node.stalls,
        "hangs": node.hangs,
        "spawn_failures": node.spawn_failures,
        "cost": mission.cost,
        "tokens": mission.tokens,
    }
    match event:
        case e.Paused(cause="budget") if mission.budget:
            found |= mission.budget.model_dump()
        case e.Asked():
            found["until"] = event.until
        case e.OutageReported():
            found |= event.outage.model_dump(include={"provider", "kind", "since", "until"})
        case e.Reclaimed(clocks=clocks) if clocks:
            found |= clocks.model_dump(include={"round_ms", "silent_ms", "idle_ms"})
    return found


def label(node: Node) -> str:
    return f'{"Node" if node.parents else "Mission"} {node.id} "{one_line(node.title, 80)}"'


def ending(root: Node) -> str:
    verb = "is done" if root.status == "done" else "failed"
    if qualifications := caveats(root.mission):
        verb += f", with {', '.join(qualifications)}"
    return f"{label(root)} {verb}: {one_line(root.result or '', 300)}"


def trouble(node: Node) -> str:
    counts = {
        "stalls": node.stalls,
        "hangs in a row": node.hangs,
        "failures": node.failures,
        "failed starts in a row": node.spawn_failures,
    }
    signs = [f"{name}: {count}" for name, count in counts.items() if count]
    if node.live and node.live.abandoned:
        signs.append("its worker can't be stopped")
    return f"{label(node)} is in trouble ({', '.join(signs)}). See `mission why {node.id}`."


def answer_command(node: Node) -> str:
    """The command line that answers the node's open question, and no later one."""
    reply = "TEXT" if node.question and node.question.assumption else "yes|no"
    return f"mission answer {node.id} {reply} --question {node.question_number}"


def question(node: Node, asked: e.Asked) -> str:
    verb = "asks" if asked.assumption else "asks for permission to"
    words = one_line(asked.question, 500)
    return f"{label(node)} {verb}: {words} Answer with `{answer_command(node)}`."


def pause(mission: Mission, paused: e.Paused) -> str:
    if paused.cause == "plan":
        return f"{label(mission.root)} is paused. {paused.reason}"
    return (
        f"{label(mission.root)} is paused. {paused.reason} "
        f"Carry on with `mission resume {mission.id}`."
    )


def outage(node: Node, outage: Outage) -> str:
    what = "has no credit or quota left" if outage.kind == "quota" else f"is out ({outage.kind})"
    return (
        f"{label(node.mission.root)} is held up: {outage.provider} {what}, and is tried again at "
        f"{instant(outage.until)}. {one_line(outage.detail, 300)}"
    ).rstrip()


def login(node: Node, reclaimed: e.Reclaimed) -> str:
    error = (reclaimed.evidence and reclaimed.evidence.error) or "no detail"
    provider = node.worker_of(node.attempts[-1]).provider
    return f"{label(node)} waits until {provider} can log in: {one_line(error, 300)}"
