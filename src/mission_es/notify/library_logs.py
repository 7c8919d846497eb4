"""Keeping libraries from logging the notification URLs that they are given, which are secrets."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_delivering = ContextVar("delivering", default=False)


def _is_unrelated(record: logging.LogRecord) -> bool:
    return not _delivering.get()


@contextmanager
def suppressed(*loggers: str) -> Iterator[None]:
    """Silence these loggers for the current task or thread only, and not for the whole program."""
    for name in loggers:
        logging.getLogger(name).addFilter(_is_unrelated)
    token = _delivering.set(True)
    try:
        yield
    finally:
        _delivering.reset(token)
