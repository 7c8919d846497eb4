"""What can be read of a store, with or without an engine.

Each is one function, `(queries, owner, **parameters)`. The HTTP API serves it at its path, and the
command line calls it there, or directly if no engine runs. It returns JSON data, or yields lines.
"""

from typing import NamedTuple


class Read(NamedTuple):
    path: str
    function: str
    media_type: str = "application/jsonl"
    """Of the lines, if it yields some."""


READS = {
    "list": Read("/v1/missions", "mission_es.client.listing:missions"),
    "summary": Read("/v1/summary", "mission_es.client.listing:summary"),
    "show": Read("/v1/missions/{id}", "mission_es.client.reading:show"),
    "node": Read("/v1/missions/{id}/node", "mission_es.client.reading:node"),
    "changes": Read("/v1/missions/{id}/changes", "mission_es.workers.isolation.changes:summary"),
    "diff": Read(
        "/v1/missions/{id}/diff", "mission_es.workers.isolation.changes:patch", "text/x-diff"
    ),
    "uncommitted": Read(
        "/v1/missions/{id}/uncommitted", "mission_es.workers.isolation.changes:unseen"
    ),
    "log": Read("/v1/missions/{id}/events", "mission_es.client.reading:log"),
    "transcript": Read("/v1/missions/{id}/transcript", "mission_es.client.reading:transcript"),
}
