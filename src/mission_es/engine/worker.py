"""The interface that every kind of worker implements."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from mission_es.domain.requests import GiveUp, Split
from mission_es.domain.values import Cause, Evidence, OutageKind
from mission_es.engine.claim import Claim

Returned = str | Split | GiveUp | None


class Setback(Exception):
    """Raised by `Worker.run` to say why its round came to nothing, once its processes have ended.

    The cause `provider` needs the kind of `outage`, and takes any reset time that the provider
    stated, in seconds since the epoch. The cause `restart` counts as no failure, and suits a lost
    machine.
    """

    def __init__(
        self,
        cause: Cause,
        evidence: Evidence | None = None,
        *,
        outage: OutageKind | None = None,
        reset_at: float | None = None,
    ) -> None:
        super().__init__(cause, evidence)
        self.cause, self.evidence, self.outage, self.reset_at = cause, evidence, outage, reset_at


class Worker(ABC):
    """A kind of worker. One instance serves all the rounds of its kind.

    `Claim` documents conversations, corrections and usage.

    ```python
    import asyncio

    from mission_es import Engine, Worker


    class Echo(Worker):
        async def run(self, claim):
            claim.started()
            brief = claim.brief()
            claim.delivered(brief)
            claim.progress()
            return f"The prompt has {len(brief.text)} characters."


    async def main() -> None:
        async with Engine(workers={"echo": Echo()}) as engine:
            mission = await engine.create("Measure", "Measure the prompt.", worker="echo")
            assert (await mission.wait()).result.startswith("The prompt has")


    asyncio.run(main())
    ```
    """

    linger_s = 3.0
    """How long it may live on after it has ended its round, before it is stopped."""

    stop_s = 30.0
    """How long stopping may take, before the worker is abandoned."""

    memory = 0
    """The bytes that one worker is expected to take as it starts, for the memory gate."""

    @abstractmethod
    async def run(self, claim: Claim) -> Returned:
        """Execute one round, and last exactly as long as the worker does.

        End the round by returning, by a call on the claim, or by raising a `Setback`. Any other
        exception, or None with the round still open, is a `vanished` attempt. The engine stops a
        worker by cancelling this call, once: whatever it started must be gone before it returns.
        """

    async def reach(self, claim: Claim) -> bool:
        """After a restart: whether this round's worker goes on. If so, `run` is to rejoin it."""
        return False

    async def clear(self, claims: Sequence[Claim]) -> None:  # noqa: B027
        """After a restart: end whatever the workers of these claims left running."""
