"""What metrics and traces both pick out of the engine's events."""

from collections.abc import Callable, Iterator

from mission_es.domain import events as e
from mission_es.domain.evolve import Touched
from mission_es.domain.state import Attempt, Node
from mission_es.engine.journal import Journal

FRESH_MS = 5_000


def observe(journal: Journal, observer: Callable[[e.Record, Touched], None]) -> None:
    """Leaves out the events of an import, which happened earlier and elsewhere."""

    def if_fresh(record: e.Record, touched: Touched) -> None:
        if journal.now() - record.at < FRESH_MS:
            observer(record, touched)

    journal.observers.append(if_fresh)


def endings(journal: Journal, since: int, ended: Callable[[Node, Attempt], None]) -> None:
    """Tell of each attempt that ends, and of those that recovery has ended `since` the start."""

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
