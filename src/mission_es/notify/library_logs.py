"""Keeping libraries from logging the URLs that they are given."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_delivering = ContextVar("delivering", default=False)


def _is_unrelated(record: logging.LogRecord) -> bool:
    return not _delivering.get()


@contextmanager
def suppressed(*loggers: str) -> Iterator[None]:
    """Only for this task or thread: an embedder's own use of the library is logged as ever."""
    for name in loggers:
        logging.getLogger(name).addFilter(_is_unrelated)
    token = _delivering.set(True)
    try:
        yield
    finally:
        _delivering.reset(token)
