"""The eventsourcing library's recorder interface, over our own connections.

The library's own recorders would open connections without the URL's parameters, choose positions
themselves, and retry an insert blindly. This one only reads; `writer.FencedRecorder` also appends.
"""

import threading
from collections import deque
from collections.abc import Sequence
from itertools import starmap
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from eventsourcing.persistence import ApplicationRecorder, Notification, StoredEvent, Subscription

from mission_es.domain.refusal import Refusal
from mission_es.store.database import Database
from mission_es.store.schema import stored_events
from mission_es.store.upcasting import name_of

SUBSCRIPTION_PAGE = 500
STOP_CHECK_S = 0.1
"""How long a subscription waits for a commit before it checks whether it was stopped."""

_log = stored_events.c


def any_version_of(topic: str) -> sa.ColumnElement[bool]:
    """Selects the events that decode to this topic, or that a newer release wrote in its place."""
    return _log.topic.startswith(f"{name_of(topic)}.", autoescape=True)


class LogRecorder(ApplicationRecorder):
    """The library calls a position in the log a notification id, and a stream an originator."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def insert_events(self, stored_events: Sequence[StoredEvent], **kwargs: Any) -> None:
        raise Refusal(
            "no-authority",
            "Only the engine appends to the log; change a mission through `Engine` or the server.",
        )

    def select_events(
        self,
        originator_id: UUID | str,
        *,
        gt: int | None = None,
        lte: int | None = None,
        desc: bool = False,
        limit: int | None = None,
    ) -> list[StoredEvent]:
        version = _log.originator_version
        query = sa.select(stored_events).where(_log.originator_id == str(originator_id))
        if gt is not None:
            query = query.where(version > gt)
        if lte is not None:
            query = query.where(version <= lte)
        query = query.order_by(version.desc() if desc else version).limit(limit)
        return list(starmap(StoredEvent, self.database.fetch_events(query)))

    def select_notifications(
        self,
        start: int | None,
        limit: int,
        stop: int | None = None,
        topics: Sequence[str] = (),
        *,
        inclusive_of_start: bool = True,
    ) -> list[Notification]:
        position = self.database.position
        query = sa.select(stored_events, position).order_by(position).limit(limit)
        if start is not None:
            query = query.where(position >= start if inclusive_of_start else position > start)
        if stop is not None:
            query = query.where(position <= stop)
        if topics:
            query = query.where(sa.or_(*map(any_version_of, topics)))
        return list(starmap(Notification, self.database.fetch(query)))

    def max_notification_id(self) -> int | None:
        query = sa.select(sa.func.max(self.database.position)).select_from(stored_events)
        head: int | None = self.database.fetch(query)[0][0]
        return head

    def subscribe(self, gt: int | None = None, topics: Sequence[str] = ()) -> "LogSubscription":
        return LogSubscription(self, gt, topics)


class LogSubscription(Subscription[LogRecorder]):
    """Yields the events after a position, and then blocks for each new one until it is stopped.

    If the database goes away it raises, and the follower starts again from its tracked position.
    """

    def __init__(self, recorder: LogRecorder, gt: int | None, topics: Sequence[str]) -> None:
        super().__init__(recorder, gt, topics)
        self._read_until = gt or 0
        self._page: deque[Notification] = deque()
        self._reading = threading.Lock()
        """Keeps `stop`, called by another thread or a signal, from closing a listener in use."""
        # Listening starts before the first read, so that no commit can fall between the two.
        with recorder.database.translating_errors():
            self._listener = recorder.database.listen()

    def __next__(self) -> Notification:
        with self._reading, self._recorder.database.translating_errors():
            while not self._has_been_stopped:
                if self._page:
                    return self._page.popleft()
                if not self._read_page():
                    while not (self._has_been_stopped or self._listener.wait(STOP_CHECK_S)):
                        pass
            self._listener.close()
        raise StopIteration

    def stop(self) -> None:
        super().stop()
        if self._reading.acquire(blocking=False):  # otherwise `__next__` closes the listener
            self._listener.close()
            self._reading.release()

    def _read_page(self) -> bool:
        """False if the log has not grown. Events of other topics are passed over only once."""
        head = self._recorder.max_notification_id() or 0
        if head <= self._read_until:
            return False
        page = self._recorder.select_notifications(
            self._read_until + 1, SUBSCRIPTION_PAGE, head, self._topics
        )
        self._page.extend(page)
        self._read_until = page[-1].id if len(page) == SUBSCRIPTION_PAGE else head
        return True
