"""A provider's outage pauses all of its workers, and is no failure of any mission."""

from mission_es.domain import events as e
from mission_es.domain.state import Node
from mission_es.domain.values import Outage, OutageKind
from mission_es.domain.world import EngineState

MAX_PAUSE_MS = 31 * 86_400_000
"""A reset time further off than this is taken for a misreading."""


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
    outage = Outage(provider=node.provider, kind=kind, until=until, strikes=strikes, detail=detail)
    return [e.ProviderPaused(outage=outage)]


def recover(engine: EngineState, node: Node) -> list[e.Event]:
    """The node's worker has real output. If it was dispatched after the pause, that ends the
    outage.
    """
    known = engine.outages.get(node.provider or "")
    if known is None or node.attempts[-1].dispatched_at < known.until:
        return []
    return [e.ProviderRecovered(provider=known.provider)]
