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
    "list": Read("/v1/missions", "mission_es.queries.listing:missions"),
    "summary": Read("/v1/summary", "mission_es.queries.listing:summary"),
    "show": Read("/v1/missions/{id}", "mission_es.queries.reading:show"),
    "node": Read("/v1/missions/{id}/node", "mission_es.queries.reading:node"),
    "changes": Read("/v1/missions/{id}/changes", "mission_es.workspace.changes:summary"),
    "diff": Read("/v1/missions/{id}/diff", "mission_es.workspace.changes:patch", "text/x-diff"),
    "uncommitted": Read("/v1/missions/{id}/uncommitted", "mission_es.workspace.changes:unseen"),
    "why": Read("/v1/missions/{id}/why", "mission_es.queries.audit:why"),
    "prompt": Read("/v1/missions/{id}/prompt", "mission_es.queries.audit:prompt"),
    "export": Read("/v1/missions/{id}/export", "mission_es.queries.audit:export"),
    "stats": Read("/v1/stats", "mission_es.queries.audit:stats"),
    "view": Read("/v1/stats/rows", "mission_es.queries.audit:view"),
    "log": Read("/v1/missions/{id}/events", "mission_es.queries.reading:log"),
    "transcript": Read("/v1/missions/{id}/transcript", "mission_es.queries.reading:transcript"),
}
