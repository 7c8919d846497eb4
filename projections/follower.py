"""Running the user's own projections beside an engine, which never waits for them."""

import asyncio
import logging
import threading
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

from mission_es.domain.refusal import Refusal
from mission_es.projections.own import OwnProjectionRunner, ProjectionFailed, ProjectionSpec
from mission_es.projections.read_models import ReadModels
from mission_es.store.event_store import EventStore

PERIOD_S = 0.25
RETRY_S = 30.0
SHUTDOWN_GRACE_S = 5.0
"""How long a stopping engine lets projections catch up. The next engine does the rest."""

logger = logging.getLogger("mission_es")


@asynccontextmanager
async def running_projections(
    log: EventStore, projections: Sequence[ProjectionSpec], committed: Callable[[], int]
) -> AsyncIterator[None]:
    """Run each projection on a thread of its own for as long as the context lasts.

    `committed` gives the length of the log. It must be cheap, and safe to call from any thread.
    """
    stopping, abandoned = threading.Event(), threading.Event()
    threads = [
        # Daemons, so that one that never returns doesn't keep the program from exiting.
        threading.Thread(
            target=_follow,
            args=(OwnProjectionRunner(ReadModels(log), spec), committed, stopping, abandoned),
            name="mission-projection",
            daemon=True,
        )
        for spec in projections
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        give_up_at = time.monotonic() + SHUTDOWN_GRACE_S
        try:
            for thread in threads:
                await asyncio.to_thread(thread.join, max(0, give_up_at - time.monotonic()))
        finally:
            abandoned.set()


def _follow(
    runner: OwnProjectionRunner,
    committed: Callable[[], int],
    stopping: threading.Event,
    abandoned: threading.Event,
) -> None:
    position, reported = -1, ""
    while True:
        last_round, pause_s = stopping.is_set(), PERIOD_S
        try:
            target = committed()
            while position < target and not abandoned.is_set():
                began = time.monotonic()
                position = runner.advance()
                # Pause as long as the batch took: the engine needs the GIL and the write lock.
                abandoned.wait(min(PERIOD_S, time.monotonic() - began))
        except ProjectionFailed as failure:
            pause_s = RETRY_S
            if str(failure) != reported:
                reported = str(failure)
                logger.error("%s The engine goes on.", failure, exc_info=failure.__cause__)
        except Refusal as refusal:
            logger.debug("The projection %s lags behind: %s", runner.name, refusal)
        if last_round:
            return
        stopping.wait(pause_s)
