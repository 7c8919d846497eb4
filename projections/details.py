"""The column `details` of nodes and attempts: JSON with what only a few rows have.

Most rows are of work that went well, and one empty column costs them less than several.
"""

from pydantic_core import to_json

from mission_es.domain import events as e
from mission_es.domain.decide import recovery
from mission_es.domain.state import QUEUED, Node
from mission_es.domain.text import one_line

MAX_REASON = 500


def of_node(node: Node) -> str | None:
    """What the views `engine`, `waiting` and `trouble` need to know of a node."""
    found: dict[str, object] = {}
    if node.trouble_told:
        found["was_troubled"] = True
    if attempt := node.live:
        found["load"] = 0 if attempt.abandoned else attempt.weight
        if node.unit:
            found["claim"] = "runs"
    elif node.reserved:
        found["claim"] = "reserves"
    elif node.unit and node.wants_to_keep_unit:
        found["claim"] = "keeps"
    if node.status in QUEUED:
        if node.queued_at != node.created_at:
            found["queued_at"] = node.queued_at
        if node.round_weight != node.weight:
            found["needs"] = node.round_weight
    return to_json(found).decode() if found else None


def of_ending(ending: e.Ending | e.Failed | None) -> str | None:
    """Why an attempt ended badly, for the view `attempts`."""
    kind = type(ending)  # `isinstance` is slow for a pydantic model
    if kind not in (e.Reclaimed, e.GaveUp, e.Failed):
        return None
    found: dict[str, object] = {}
    if isinstance(ending, e.Reclaimed):
        found["reason"] = one_line(f"It {recovery.how_it_ended(ending)}", MAX_REASON)
        found["verdict"] = ending.verdict
        if ending.evidence:
            found |= {"exit_status": ending.evidence.exit_status, "signal": ending.evidence.signal}
    elif isinstance(ending, e.GaveUp | e.Failed):
        found["reason"] = one_line(ending.reason, MAX_REASON)
    return to_json(found).decode()
