"""A provider's outage pauses all of its workers, and is no failure of any mission."""

from mission_es.domain import events as e
from mission_es.domain.state import Mission, Node
from mission_es.domain.values import Outage, OutageKind
from mission_es.domain.world import EngineState

MAX_PAUSE_MS = 31 * 86_400_000
"""A reset time further off than this is taken for a misreading."""
LONG_OUTAGE_MS = 15 * 60_000


def pause(
    engine: EngineState, node: Node, kind: OutageKind, detail: str, reset_at: int | None, now: int
) -> list[e.Event]:
    """The node's worker has met an outage: pause its provider until `reset_at`, or with backoff."""
    if node.provider is None:
        return []
    known = engine.outages.get(node.provider)
    stated = reset_at if reset_at and now < reset_at <= now + MAX_PAUSE_MS else None
    if known and node.attempts[-1].dispatched_at < known.until and (stated or 0) <= known.until:
        return []  # the same outage, met by another worker
    strikes = known.strikes + 1 if known else 1
    until = stated or now + node.mission.limits.backoff_ms(strikes)
    since = (known and known.since) or now
    outage = Outage(
        provider=node.provider, kind=kind, until=until, strikes=strikes, detail=detail, since=since
    )
    return [e.ProviderPaused(outage=outage)]


def is_worth_reporting(outage: Outage) -> bool:
    """Credit or quota has run out, or it lasts long. A login error has a notice of its own."""
    is_long = outage.since is not None and outage.until - outage.since > LONG_OUTAGE_MS
    return outage.kind == "quota" or (is_long and outage.kind != "login")


def report(engine: EngineState, node: Node) -> list[e.Event]:
    """Tell the owner, once for each mission, of a serious outage of the node's own provider."""
    outage, mission = engine.outages.get(node.worker.provider or ""), node.mission
    if outage is None or mission.paused or not is_worth_reporting(outage):
        return []
    if (outage.provider, outage.since) in mission.outages_told:
        return []
    if not _has_met(mission, outage):  # another mission's words stay out of this one's stream
        outage = outage.model_copy(update={"detail": ""})
    return [e.OutageReported(node=node.id, outage=outage)]


def _has_met(mission: Mission, outage: Outage) -> bool:
    endings = (attempt.ending for node in mission.nodes.values() for attempt in node.attempts)
    errors = (
        end.evidence.error for end in endings if isinstance(end, e.Reclaimed) and end.evidence
    )
    return outage.detail in errors


def recover(engine: EngineState, node: Node) -> list[e.Event]:
    """The node's worker has real output. If it was dispatched after the pause, that ends the
    outage.
    """
    known = engine.outages.get(node.provider or "")
    if known is None or node.attempts[-1].dispatched_at < known.until:
        return []
    return [e.ProviderRecovered(provider=known.provider)]
