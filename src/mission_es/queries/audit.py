"""What the command line and the HTTP API read of the audit side. See `mission_es.queries.reads`."""

import time
from collections.abc import Iterator
from typing import Annotated

from pydantic import Field
from pydantic_core import to_json

from mission_es.audit import loader
from mission_es.audit.explain import moments
from mission_es.audit.explain import prompt as prompting
from mission_es.audit.explain import why as explaining
from mission_es.audit.export import incident
from mission_es.domain.refusal import Refusal
from mission_es.domain.views import View
from mission_es.projections import sql_views
from mission_es.projections import stats as statistics
from mission_es.projections.queries import Queries

CHUNK_BYTES = 256 * 1024

At = Annotated[str | None, Field(description="A position in the log, or a time.")]
When = Annotated[str | None, Field(description="An ISO time, or a duration back from now.")]


def why(
    queries: Queries, owner: str | None, id: str, at: At = None, engine_gone: bool = False
) -> View:
    """Why a mission or node is as it is, what happens next, and the evidence.

    `engine_gone` is for a caller who knows that the engine died without saying so.
    """
    case, node = loader.case(queries, id, owner, at)
    case.engine_gone = engine_gone and at is None and case.world.machine.running
    return explaining.why(case, node)


def prompt(
    queries: Queries, owner: str | None, id: str, attempt: int | None = None, at: At = None
) -> View:
    """The prompt that an attempt of a node was given; without a number, the latest."""
    return prompting.prompt(*loader.case(queries, id, owner, at), attempt)


def export(queries: Queries, owner: str | None, id: str, redact: bool = False) -> Iterator[bytes]:
    """A mission and what its waits depended on, as JSON Lines."""
    taken = incident.Incident.of(*loader.records(queries, id, owner))
    return _chunked(incident.encoded(taken, redact=redact))


def stats(queries: Queries, owner: str | None, since: When = None, until: When = None) -> View:
    """Throughput, success, failure causes, waits, percentiles, utilisation, tokens and cost."""
    now = round(time.time() * 1000)
    start, end = moments.period(since, until, now)
    return statistics.stats(queries, owner, start, now + 1 if end is None else end, now)


def view(
    queries: Queries,
    owner: str | None,
    view: str,
    since: When = None,
    until: When = None,
    limit: Annotated[int, Field(ge=1, le=2**62)] | None = None,
) -> Iterator[bytes]:
    """One of the SQL views, newest first: a JSON array a line, the first with the columns."""
    if owner is not None:
        raise Refusal("no-authority", "The SQL views hold every owner's missions; ask for stats.")
    if view not in sql_views.DATED_BY:
        known = ", ".join(sql_views.DATED_BY)
        raise Refusal("not-found", f"There is no view {view!r:.40}; choose from {known}.")
    period = moments.period(since, until, round(time.time() * 1000))
    found = sql_views.rows(queries.database, view, *period, limit)
    return _chunked(to_json(row) + b"\n" for row in found)


def _chunked(lines: Iterator[bytes]) -> Iterator[bytes]:
    """Whole lines, many at a time: a server changes threads for each piece that it sends."""
    chunk = bytearray()
    for line in lines:
        chunk += line
        if len(chunk) >= CHUNK_BYTES:
            yield bytes(chunk)
            chunk.clear()
    if chunk:
        yield bytes(chunk)
