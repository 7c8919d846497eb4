"""Taking a round back, and what that costs its node."""

from mission_es.domain import events as e
from mission_es.domain.decide import failure
from mission_es.domain.quantities import format_duration
from mission_es.domain.state import Mission, Node
from mission_es.domain.text import one_line
from mission_es.domain.values import Cause, Clocks, Evidence, OutageKind, Verdict


def reclaim(
    node: Node,
    attempt_number: int,
    cause: Cause,
    now: int,
    *,
    ended: bool = False,
    evidence: Evidence | None = None,
    clocks: Clocks | None = None,
    verdict: Verdict | None = None,
    outage: OutageKind | None = None,
    crashed: bool = False,
) -> list[e.Event]:
    """Take back the round of this attempt. No events if it is over already, so none counts twice.

    `ended` says that the worker has exited too.
    """
    if node.status != "running" or attempt_number != len(node.attempts):
        return []
    limits = node.mission.limits
    if cause == "wake-failed" and not node.attempts[-1].dispatch.conversation:
        # There was nothing to wake. A failed wake is retried at once for free, so this would loop.
        cause = "spawn-failed"
    productive = verdict == "round" and clocks and clocks.idle_ms <= clocks.stale_after_ms
    blameless = cause in ("restart", "paused", "provider") or bool(productive)
    cooldown = None
    if cause == "spawn-failed":
        cooldown = now + limits.backoff_ms(node.spawn_failures + 1)
    elif cause == "provider" and node.provider is None:
        cooldown = now + limits.backoff_ms(1)
    elif cause in ("vanished", "bad-request") and node.worker_kind == "agent":
        cooldown = now + limits.backoff_ms(node.failures + 1)
    event = e.Reclaimed(
        node=node.id,
        attempt=attempt_number,
        cause=cause,
        worker_ended=ended,
        evidence=evidence,
        clocks=clocks,
        verdict=verdict,
        outage=outage,
        crashed=crashed or None,
        cooldown_until=cooldown,
        remembered=blameless and node.attempts[-1].conversation is not None,
    )
    return [event, *_enforce_limits(node, event)]


def _enforce_limits(node: Node, event: e.Reclaimed) -> list[e.Event]:
    """Fail the node or pause its mission, if the round that `event` takes back is one too many."""
    limits = node.mission.limits
    if event.cause == "unknown-model":  # every further attempt would ask for the same one
        reason = f"Its agent {how_it_ended(event)}"
        return failure.with_consequences(
            e.Failed(node=node.id, cause="failures", reason=reason), node
        )
    if "failures" in event.counts and node.failures + 1 >= limits.max_failures:
        reason = f"Failed {_times(node.failures + 1)}. The last attempt {how_it_ended(event)}"
        return failure.with_consequences(
            e.Failed(node=node.id, cause="failures", reason=reason), node
        )
    if "spawn_failures" in event.counts and node.spawn_failures + 1 >= limits.max_failed_starts:
        reason = f"Failed to start {_times(node.spawn_failures + 1)}. It {how_it_ended(event)}"
        return failure.with_consequences(
            e.Failed(node=node.id, cause="failed-starts", reason=reason), node
        )
    return pause_if_looping(node) if "uncharged" in event.counts else []


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"


def pause_if_looping(node: Node) -> list[e.Event]:
    """Call it with one more uncharged round. At the limit, the mission pauses for the owner."""
    rounds = node.uncharged + 1
    if rounds < node.mission.limits.max_uncharged_rounds or node.mission.paused:
        return []
    reason = (
        f"Node {node.id} has had {rounds} rounds that came to nothing and were not charged "
        "(hangs, engine crashes, lost machines, conflicts or unanswered questions)."
    )
    return pause_mission(
        node.mission, e.Paused(cause="looping", reason=reason, node=node.id), but=node
    )


def pause_mission(mission: Mission, paused: e.Paused, but: Node | None = None) -> list[e.Event]:
    """Pause a mission, and take back its rounds at no charge, except that of the node `but`."""
    return [paused, *reclaim_all(mission, but)]


def reclaim_all(mission: Mission, but: Node | None = None) -> list[e.Event]:
    events: list[e.Event] = []
    for node in mission.nodes.values():
        if node.status == "running" and node is not but:
            events += reclaim(node, len(node.attempts), "paused", 0)
    return events


def release(node: Node, attempt_number: int) -> list[e.Event]:
    """Record that a worker which outlived its round has ended."""
    attempt = node.live
    if attempt is None or attempt.number != attempt_number or attempt.outcome is None:
        return []
    return [e.Released(node=node.id, attempt=attempt_number)]


def abandon(node: Node, attempt_number: int) -> list[e.Event]:
    """Record that a worker which outlived its round can't be stopped."""
    if not release(node, attempt_number) or node.attempts[-1].abandoned:
        return []
    return [e.Abandoned(node=node.id, attempt=attempt_number)]


_ENDINGS = {
    "vanished": "crashed",
    "stalled": "stalled",
    "hung": "hung",
    "spawn-failed": "could not be started",
    "wake-failed": "could not resume its conversation",
    "restart": "was cut short when the engine stopped",
    "paused": "was stopped when the mission paused",
    "provider": "was stopped by an outage of its provider",
    "check-failed": "failed its check",
    "conflict": "could not be merged",
    "refused": "was refused",
    "unconfirmed": "was sent back to be confirmed",
    "copy-lost": "was lost with its private copy",
    "repeating": "kept repeating the same tool calls",
    "bad-request": "made a request that its provider refused",
    "unknown-model": "asked for a model that its provider does not offer",
    "silence": "stalled: there was no sign of life for {silent}",
    "round": "hung: it ran for {round}, past the round limit of {limit}",
    "output": "hung: it was alive, but had no real output for {idle}",
    "model": "hung: its model did not answer for {silent}",
}


def how_it_ended(event: e.Reclaimed) -> str:
    """Words that follow "The attempt", such as "stalled: …", with the most telling evidence."""
    words = _ENDINGS[event.verdict or event.cause]
    if event.verdict and (clocks := event.clocks):
        words = words.format(
            silent=format_duration(clocks.silent_ms),
            idle=format_duration(clocks.idle_ms),
            round=format_duration(clocks.round_ms),
            limit=format_duration(clocks.round_limit_ms),
        )
    seen = event.evidence or Evidence()
    if event.cause == "restart" and seen.error:  # its machine was lost, not the engine
        words = "was cut short"
    if event.cause == "paused" and seen.error:  # the owner paused this node alone
        words = "was stopped"
    if event.cause == "vanished" and not (seen.out_of_memory or seen.signal or seen.output):
        words = "ended without a result"
    if seen.out_of_memory:
        words += " (out of memory)"
    elif seen.signal:
        words += f" (killed by {seen.signal})"
    elif seen.exit_status is not None and event.cause == "vanished":
        words = f"exited with status {seen.exit_status}"
    elif seen.exit_status is not None:
        words += f" (exit status {seen.exit_status})"
    # A process that printed nothing has only its exit for an error, which the words have said.
    said = (f"It exited with status {seen.exit_status}.", f"It was killed by {seen.signal}.")
    error = None if seen.error in said else seen.error
    return f"{words}: {one_line(error, 500)}" if error else f"{words}."
