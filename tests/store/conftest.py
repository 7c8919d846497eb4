from contextlib import ExitStack, closing

import pytest

from mission_es.store import schema
from mission_es.store.connection import connect
from mission_es.store.event_store import EventStore
from mission_es.store.writer import Writer


@pytest.fixture
def resources():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def open_log(database_url, mission_home, resources):
    """Each call connects afresh, as another process would."""

    def open_log():
        database = resources.enter_context(closing(connect(database_url, mission_home)))
        schema.prepare(database, upgrade=True)
        return EventStore(database)

    return open_log


@pytest.fixture
def open_writer(open_log, resources):
    def open_writer():
        writer = resources.enter_context(closing(Writer(open_log())))
        writer.take()
        return writer

    return open_writer
