"""Describing one attempt: how it ended, on what evidence, and what it cost."""

from collections.abc import Iterator

from mission_es.audit.explain.mission_history import MissionHistory, Statement
from mission_es.audit.explain.view_types import AttemptView
from mission_es.domain import events as e
from mission_es.domain.decide import recovery
from mission_es.domain.durations import span
from mission_es.domain.quantities import format_duration, instant
from mission_es.domain.state import REVIEW, Attempt, Node
from mission_es.domain.text import one_line
from mission_es.domain.values import Clocks, Evidence, Reuse

MAX_QUOTE = 300

_COUNTER_WORDS = {
    "failures": "failure {count} of {limits.max_failures}",
    "stalls": "stall {count}",
    "hangs": "hang {count} in a row",
    "spawn_failures": "failed start {count} of {limits.max_failed_starts} in a row",
    "uncharged": "round {count} of the {limits.max_uncharged_rounds} that may come to nothing",
}


def sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?", "…", '."', '?"', '!"')) else f"{text}."


def quoted(text: str, limit: int = MAX_QUOTE) -> str:
    return f'"{one_line(text, limit)}"'


def count_of(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def describe_ending(history: MissionHistory, attempt: Attempt) -> str:
    """How it ended, in words that follow "Attempt 2 ", such as "submitted its result"."""
    match event := attempt.ending:
        case e.Reclaimed():
            return _describe_reclaim(event)
        case e.Submitted() if attempt.dispatch.review:
            return "accepted the result."
        case e.ReviewRequested():
            return f"merged the result, and handed it to the reviewer {event.reviewer.id}."
        case e.Submitted(accepted=bool(accepted)):
            verdict = "accepted the work" if accepted else "sent the work back"
            return sentence(f"{verdict}: {quoted(event.result, 500)}")
        case e.Submitted():
            return "submitted its result."
        case e.Proposed():
            return "submitted a result, to be merged or checked."
        case e.Decomposed():
            reused = sum(isinstance(child, Reuse) for child in event.children)
            children = count_of(len(event.children), "child", "children")
            return f"split the work into {children}{f', {reused} reused' if reused else ''}."
        case e.GaveUp():
            return sentence(f"gave up: {quoted(event.reason, 500)}")
        case e.Asked() if event.assumption:
            return sentence(f"asked the owner: {quoted(event.question)}")
        case e.Asked():
            return sentence(f"asked for permission to {one_line(event.question, MAX_QUOTE)}")
        case e.Failed():
            return sentence(f"was stopped: {one_line(event.reason, MAX_QUOTE)}")
    if history.no_engine_since is not None:
        return "was under way when the engine ended, and runs again at no charge."
    doing = "merging or checking the result" if attempt.dispatch.review else "running"
    return f"has been {doing} for {format_duration(max(0, history.now - attempt.dispatched_at))}."


def _describe_reclaim(event: e.Reclaimed) -> str:
    words, seen = sentence(recovery.how_it_ended(event)), event.evidence or Evidence()
    if event.crashed:
        return "was cut short when the engine crashed or was killed."
    if event.outage:
        words = words.replace("an outage", f"an outage ({event.outage})", 1)
    if event.verdict and event.verdict != "round" and event.clocks:
        words += f" The stale window is {format_duration(event.clocks.stale_after_ms)}."
    if event.verdict and seen.last_tool_call:
        words += sentence(f" Its last tool call was {quoted(seen.last_tool_call, 200)}")
    elif not seen.error and seen.output and seen.output.strip():
        last = seen.output.strip().splitlines()[-1]
        words += sentence(f" Its last output was {quoted(last, 200)}")
    return words


def missing_evidence(attempt: Attempt) -> str | None:
    """A sentence that says what the log can't tell about this attempt, if there is anything."""
    event = attempt.ending
    if event is None:
        return "The log has no heartbeats, so it doesn't say when this worker was last heard."
    if not isinstance(event, e.Reclaimed):
        return None
    seen = event.evidence or Evidence()
    if event.crashed:
        return "The log doesn't say what ended the engine."
    if seen.signal in ("SIGKILL", "SIGTERM", "SIGINT", "SIGHUP") and not seen.out_of_memory:
        return f"The log doesn't say who sent {seen.signal}."
    if not event.counts or seen.error or seen.output or seen.last_tool_call:
        return None
    return f"The log has no error and no output from attempt {attempt.number}."


def ended_alike(one: Attempt, other: Attempt) -> bool:
    """Whether both were taken back, for the same cause and with the same error."""

    def marks(event: e.Reclaimed, attempt: Attempt) -> object:
        seen = event.evidence and event.evidence.model_copy(update={"output": None})
        return event.cause, event.verdict, event.crashed, seen, attempt.denials

    first, second = one.ending, other.ending
    if not (isinstance(first, e.Reclaimed) and isinstance(second, e.Reclaimed)):
        return False
    return marks(first, one) == marks(second, other)


def attempt_view(history: MissionHistory, node: Node, attempt: Attempt) -> AttemptView:
    event, usage = attempt.ending, attempt.usage
    taken = event if isinstance(event, e.Reclaimed) else None
    clocks = event.clocks if isinstance(event, e.Ending) else None
    return {
        "number": attempt.number,
        "outcome": attempt.outcome,
        **history.cite(describe_ending(history, attempt), attempt.dispatch, event).view(),
        "worker": REVIEW if attempt.dispatch.review else node.worker_of(attempt).label,
        "dispatched_at": instant(attempt.dispatched_at),
        "run_ms": span(attempt.dispatched_at, attempt.ended_at),
        "waited": attempt.dispatch.waited or {},
        "like_the_last": attempt.number > 1
        and ended_alike(node.attempts[attempt.number - 2], attempt),
        "verdict": taken.verdict if taken else None,
        "charged": list(taken.counts) if taken else [],
        "evidence": taken.evidence.model_dump() if taken and taken.evidence else None,
        "clocks": clocks.model_dump(mode="json") if clocks else None,
        "denials": list(attempt.denials),
        "tokens": usage.tokens if usage else None,
        "cost": usage.cost if usage else None,
        "conversation": attempt.conversation,
        "transcript": attempt.transcript,
        "facts": [
            {"label": label, **fact.view()} for label, fact in _facts(history, node, attempt)
        ],
    }


def _facts(
    history: MissionHistory, node: Node, attempt: Attempt
) -> Iterator[tuple[str, Statement]]:
    event, number, cite = attempt.ending, attempt.number, history.cite
    if attempt.dispatch.conversation:
        yield "woke", cite("the conversation of an earlier attempt", attempt.dispatch)
    for denied in history.events_of(node, e.Denied, number):
        yield "denied", cite(one_line(denied.action, MAX_QUOTE), denied)
    if isinstance(event, e.Reclaimed):
        if event.evidence and event.evidence.last_tool_call:
            yield "last tool", cite(one_line(event.evidence.last_tool_call, MAX_QUOTE), event)
        if event.clocks:
            yield "clocks", cite(_clocks(event.clocks), event)
        counts, limits = history.counters_after[history.record_of(event).position]
        charges = [
            _COUNTER_WORDS[name].format(count=n, limits=limits) for name, n in counts.items()
        ]
        free = not counts.keys() & {"failures", "spawn_failures"}
        yield "charged", cite("; ".join(["no failure"] * free + charges), event)
    if usage := attempt.usage:
        tokens = "tokens unknown" if usage.tokens is None else count_of(usage.tokens, "token")
        cost = "cost unknown" if usage.cost is None else f"${usage.cost:.2f}"
        yield "used", cite(f"{tokens}, {cost}", usage)
    for measured in history.events_of(node, e.Measured, number)[-1:]:
        declared = attempt.dispatch.weight
        yield "cores", cite(f"counted as {measured.weight:g}, declared {declared:g}", measured)
    for saved in history.events_of(node, e.WorkSaved, number):
        label = "merged" if saved.merged else "saved"
        yield label, cite(f"{saved.ref} at {saved.commit[:12]}", saved)
    for abandoned in history.events_of(node, e.Abandoned, number):
        yield "worker", cite("could not be stopped, and kept its unit", abandoned)
    if gap := missing_evidence(attempt):
        yield "unknown", cite(gap, event or attempt.dispatch)


def _clocks(clocks: Clocks) -> str:
    return (
        f"silent {format_duration(clocks.silent_ms)} "
        f"and without output {format_duration(clocks.idle_ms)} "
        f"(window {format_duration(clocks.stale_after_ms)}); "
        f"ran {format_duration(clocks.round_ms)} (limit {format_duration(clocks.round_limit_ms)})"
    )
