"""Python's cycle collector, set for processes that are ours. An embedder's is left alone."""

import atexit
import gc


def relax() -> None:
    """Imports and folds make many objects that all live on, so looking at them often is wasted."""
    gc.set_threshold(50_000, 10, 10)
    atexit.register(gc.freeze)  # spares the last collection, a tenth of a short command's time
