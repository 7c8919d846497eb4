"""The gates at which running agents wait between two model calls, by their keys.

A key is no claim's token: it is in the agent's environment, and lets its holder ask only whether
the turn may go on.
"""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

PATH = "/v1/task/gate/"

_open: dict[str, Callable[[], Awaitable[str]]] = {}


@contextmanager
def opened(key: str, answer: Callable[[], Awaitable[str]]) -> Iterator[None]:
    _open[key] = answer
    try:
        yield
    finally:
        del _open[key]


async def answer(key: str) -> str:
    """Empty for an unknown key, since one agent adds whatever it gets to its instructions."""
    return await _open[key]() if key in _open else ""
