"""The prompt that an attempt was given, built again from the events that it was built from."""

from mission_es.audit.explain.mission_history import MissionHistory
from mission_es.audit.explain.view_types import PromptView
from mission_es.domain import events as e
from mission_es.domain.prompts import assembly
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Node
from mission_es.domain.world import World


def prompt(history: MissionHistory, node: Node, attempt: int | None = None) -> PromptView:
    """The prompt of that attempt or, by default, of the latest one that was given a prompt."""
    delivered = history.events_of(node, e.BaselineRecorded, attempt)
    if not delivered:
        which = f"attempt {attempt} of {node.id}" if attempt is not None else node.id
        prompted = sorted({event.attempt for event in history.events_of(node, e.BaselineRecorded)})
        advice = f"; these attempts have one: {', '.join(map(str, prompted))}" if prompted else ""
        raise Refusal("not-found", f"The log has no prompt that was delivered to {which}{advice}.")
    event = delivered[-1]
    then = World(history.records[: event.baseline.version]).nodes.get(node.id)
    if then is None or len(then.attempts) != event.attempt:
        raise Refusal("bad-input", f"The log does not say what {node.id} was shown.")
    return {
        "id": node.id,
        "attempt": event.attempt,
        "prompt": assembly.prompt(then) + (event.baseline.remarks or ""),
        "events": [history.record_of(event).position],
    }
