"""The reads that explain or export a mission. `audit/` does their work."""

import time
from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from mission_es.audit import loader
from mission_es.audit.explain import prompt as prompting
from mission_es.audit.explain import why as explaining
from mission_es.audit.explain.view_types import PromptView, WhyView
from mission_es.audit.export import incident
from mission_es.projections.queries import Queries
from mission_es.queries.streaming import chunked

At = Annotated[str | None, Field(description="A position in the log, or a time.")]


def why(queries: Queries, owner: str | None, id: str, at: At = None) -> WhyView:
    """Why a mission or node is as it is, what happens next, and the evidence."""
    history, node = loader.mission_history(queries, id, owner, at)
    history.stopped_since = queries.stopped_since() if at is None else None
    return explaining.why(history, node)


def prompt(
    queries: Queries, owner: str | None, id: str, attempt: int | None = None, at: At = None
) -> PromptView:
    """The prompt that an attempt of a node was given; without a number, the latest."""
    return prompting.prompt(*loader.mission_history(queries, id, owner, at), attempt)


def export(queries: Queries, owner: str | None, id: str, redact: bool = False) -> Iterator[bytes]:
    """A mission and what its waits depended on, as JSON Lines."""
    now = round(time.time() * 1000)
    taken = incident.Incident.of(*loader.incident_records(queries, id, owner))
    # A mission that is under way has gone on since the log's last event.
    under_way = taken.mission in queries.read_models.unsettled(taken.position)
    if under_way and queries.stopped_since() is None:
        taken.at = max(taken.at, now)
    return chunked(incident.encoded(taken, redact=redact))
