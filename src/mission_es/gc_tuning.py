"""Tuning Python's garbage collector in our own processes. An embedder's process is left alone."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


def relax() -> None:
    """Collect less often: imports and folds create many objects, nearly all of which stay alive."""
    gc.set_threshold(50_000, 10, 10)
    # Skip the collection at exit, which takes a tenth of a short command's time.
    atexit.register(gc.freeze)


@contextmanager
def loading() -> Iterator[None]:
    """For imports: no collection looks at what the block creates, either during it or later."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
