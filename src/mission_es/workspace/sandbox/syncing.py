"""When a synced copy is synced: while a process runs in it, before its result counts, and after.

Installs enter it when a process starts, and leave it with a result that no other worker runs
beside. At other times an installer may be halfway through, or have been cut short.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from mission_es.config.settings import Settings
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Mission
from mission_es.domain.values import Evidence
from mission_es.engine.claim import Claim
from mission_es.engine.journal import Journal, log
from mission_es.engine.worker import Setback
from mission_es.workspace.fence import Fence
from mission_es.workspace.sandbox.synced_copy import SyncedCopy
from mission_es.workspace.sync.two_way import CLOCK_TICK_NS, Installs

MIN_REST_S = 0.1
MAX_SHARE_SYNCING = 0.05
"""Of the time for which a process runs. So a large directory is synced less often."""


@asynccontextmanager
async def syncing(
    copy: SyncedCopy, claim: Claim, fence: Fence, on_blocked: Callable[[str], None]
) -> AsyncIterator[None]:
    """Make the copy the claim's directory. A result counts once its work has reached the owner."""
    withheld_before, began_ns = set(copy.withheld), time.time_ns() - CLOCK_TICK_NS

    async def sync(step: Callable[[], str]) -> str:
        """Returns why not all of the work was written."""
        try:
            error = await fence.run(step)
        except (OSError, Refusal) as failure:
            return f"The work could not be written to {copy.top}. {failure}"
        for entry in sorted(copy.withheld - withheld_before):
            on_blocked(entry)
        return error

    def for_result() -> str:
        is_last = claim.mission.workers <= 1 or claim.node is claim.mission.root
        installs: Installs = "both-ways" if is_last else "inward-and-undo"
        return copy.sync(installs, began_ns) or copy.take_notice(claim.node.id)

    def without_result() -> str:
        return copy.sync("neither-way", began_ns)

    async def keep_syncing() -> None:
        while True:
            await asyncio.sleep(max(MIN_REST_S, copy.scan_s / MAX_SHARE_SYNCING))
            await sync(lambda: copy.sync("neither-way"))

    async def write_back() -> None:
        with claim.liveness.paused():
            if error := await sync(for_result):
                raise Refusal("bad-input", error)

    setup, directory, may_have_result = claim.setup, claim.setup.directory, False
    setup.directory, setup.write_back = str(copy.path), write_back
    task = asyncio.create_task(keep_syncing())
    try:
        yield
        may_have_result = claim.held
    finally:
        setup.directory, setup.write_back = directory, None
        task.cancel()
        await asyncio.wait([task])
        with claim.liveness.paused():
            error = await sync(for_result if may_have_result else without_result)
    if error and claim.held:
        raise Setback("vanished", Evidence(error=error))


async def remove_copy(settings: Settings, mission: Mission, journal: Journal) -> None:
    fence = Fence(settings.home, mission.id, journal)
    try:
        await fence.run(lambda: SyncedCopy(settings, mission).remove())
    except OSError as error:
        log.warning("The copy of mission %s stays as it is. %s", mission.id, error)
