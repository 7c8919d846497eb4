"""Running git and other blocking work off the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")

# A pool of its own, so that long checkouts can't keep the store's commits waiting.
_threads = ThreadPoolExecutor(8, "git")


async def run_uncancellable(step: Callable[..., T], *arguments: object) -> T:
    """Run a blocking step on a thread. A cancellation is held back until it is over."""
    future = asyncio.get_running_loop().run_in_executor(_threads, step, *arguments)
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        with suppress(Exception):
            await future
        raise
