"""Subscriptions to the engine's events, shared by metrics and traces."""

from collections.abc import Callable, Iterator

from mission_es.domain import events as e
from mission_es.domain.evolve import Touched
from mission_es.domain.state import Attempt, Node
from mission_es.engine.journal import Journal

MAX_EVENT_AGE_MS = 5_000


def observe(journal: Journal, observer: Callable[[e.Record, Touched], None]) -> None:
    """Call the observer for each new event. Imported events are skipped, by their old times."""

    def if_fresh(record: e.Record, touched: Touched) -> None:
        if journal.now() - record.at < MAX_EVENT_AGE_MS:
            observer(record, touched)

    journal.observers.append(if_fresh)


def endings(journal: Journal, since: int, ended: Callable[[Node, Attempt], None]) -> None:
    """Call `ended` for each attempt that ends from now on.

    It is first called for the attempts that ended after the time `since`, which are those that
    the engine's recovery took back before anybody could subscribe.
    """

    def pick(record: e.Record, touched: Touched) -> None:
        if isinstance(record.event, e.Ending | e.Failed):
            node = journal.world.nodes[record.event.node]
            if node.attempts and node.attempts[-1].ending is record.event:
                ended(node, node.attempts[-1])

    for node, attempt in _ended_since(journal, since):
        ended(node, attempt)
    observe(journal, pick)


def _ended_since(journal: Journal, since: int) -> Iterator[tuple[Node, Attempt]]:
    for node in journal.world.nodes.values():
        yield from ((node, each) for each in node.attempts if (each.ended_at or 0) >= since)


def worker_kind(node: Node, attempt: Attempt) -> str:
    return "review" if attempt.dispatch.review else node.worker.kind
