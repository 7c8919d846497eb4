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
    "why": Read("/v1/missions/{id}/why", "mission_es.audit.reads:why"),
    "prompt": Read("/v1/missions/{id}/prompt", "mission_es.audit.reads:prompt"),
    "export": Read("/v1/missions/{id}/export", "mission_es.audit.reads:export"),
    "stats": Read("/v1/stats", "mission_es.audit.reads:stats"),
    "view": Read("/v1/stats/rows", "mission_es.audit.reads:view"),
    "log": Read("/v1/missions/{id}/events", "mission_es.client.reading:log"),
    "transcript": Read("/v1/missions/{id}/transcript", "mission_es.client.reading:transcript"),
}
