"""What a scripted worker does within a round. A step that is given no duration lasts for ever."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress

from mission_es.domain import quantities
from mission_es.domain.requests import Child, Split
from mission_es.domain.values import Evidence, OutageKind
from mission_es.engine.claim import Claim
from mission_es.engine.worker import Returned, Setback
from mission_es.simulation.functions import Duration

Step = Callable[[Claim], Awaitable[Returned]]
"""One step of a round. It ends the worker by raising, or by returning anything but None."""

SIGNALS_PER_WINDOW = 4
MAX_PAUSE_S = 30


def _seconds(duration: Duration | None) -> float:
    return math.inf if duration is None else quantities.seconds(duration)


def _signalling(signal: Callable[[Claim], object], duration: Duration | None) -> Step:
    seconds = _seconds(duration)

    async def step(claim: Claim) -> None:
        window_s = claim.mission.limits.stale_after_ms / 1000
        left, every = seconds, min(window_s / SIGNALS_PER_WINDOW, MAX_PAUSE_S)
        signal(claim)
        while left > 0:
            await asyncio.sleep(min(left, every))
            left -= every
            signal(claim)

    return step


def work(duration: Duration | None = None) -> Step:
    """Make real progress, at the start, at the end and often enough in between."""
    return _signalling(Claim.progress, duration)


def noise(duration: Duration | None = None) -> Step:
    """Show signs of life and no output, as an agent does while it retries its provider."""
    return _signalling(Claim.activity, duration)


def silence(duration: Duration | None = None, *, awaits_model: bool = False) -> Step:
    seconds = _seconds(duration)

    async def step(claim: Claim) -> None:
        claim.liveness.set_awaits_model(awaits_model)
        await asyncio.sleep(seconds)
        claim.liveness.set_awaits_model(False)

    return step


def unstoppable(duration: Duration | None = None) -> Step:
    """Be silent, and ignore the engine's request to stop."""
    seconds = _seconds(duration)

    async def step(claim: Claim) -> None:
        end = asyncio.get_running_loop().time() + seconds
        with suppress(asyncio.CancelledError):
            await asyncio.sleep(seconds)
            return
        await asyncio.sleep(end - asyncio.get_running_loop().time())

    return step


def note(analysis: str) -> Step:
    return lambda claim: claim.note(analysis)


def submit(result: str) -> Step:
    """Submit a result, which ends the round. The worker stays alive for any later steps."""
    return lambda claim: claim.submit(result)


def ask(question: str, assumption: str) -> Step:
    return lambda claim: claim.ask(question, assumption)


def permit(action: str) -> Step:
    """Ask for a permission. The steps that follow run unless the round ended in order to ask."""

    async def step(claim: Claim) -> None:
        await claim.permit(action)

    return step


def use(*, tokens: int | None = None, cost: float | None = None) -> Step:
    """Report the attempt's totals so far."""

    async def step(claim: Claim) -> None:
        claim.used(None, tokens, cost)

    return step


def outage(kind: OutageKind = "rate-limit", *, reset_at: float | None = None) -> Setback:
    """An outage of the provider. `reset_at` is its announced end, in seconds since the epoch."""
    evidence = Evidence(error=f"The provider answered with a {kind} error.")
    return Setback("provider", evidence, outage=kind, reset_at=reset_at)


def split(*children: str | Child) -> Split:
    """A child that is given as text has that as its title and as its description."""
    return Split("It has parts.", [Child(c, c) if isinstance(c, str) else c for c in children])
