"""What can be read of a store, with or without an engine.

Each is one function, `(queries, owner, **parameters)`. The HTTP API serves it at its path, and the
command line calls it there, or directly if no engine runs. It returns JSON data or yields lines,
and its parameters, docstring and return type are what OpenAPI says about it.

The functions are named by strings, so that a client imports only the one that it calls.
"""

from typing import NamedTuple


class Read(NamedTuple):
    path: str
    function: str
    media_type: str = "application/jsonl"
    """The media type of its answer, if the function yields lines."""


READS = {
    "list": Read("/v1/missions", "mission_es.queries.mission_list:missions"),
    "summary": Read("/v1/summary", "mission_es.queries.mission_list:summary"),
    "show": Read("/v1/missions/{id}", "mission_es.queries.mission:show"),
    "node": Read("/v1/missions/{id}/node", "mission_es.queries.mission:node"),
    "changes": Read("/v1/missions/{id}/changes", "mission_es.queries.changes:summary"),
    "diff": Read("/v1/missions/{id}/diff", "mission_es.queries.changes:patch", "text/x-diff"),
    "uncommitted": Read("/v1/missions/{id}/uncommitted", "mission_es.queries.changes:unseen"),
    "why": Read("/v1/missions/{id}/why", "mission_es.queries.audit:why"),
    "prompt": Read("/v1/missions/{id}/prompt", "mission_es.queries.audit:prompt"),
    "export": Read("/v1/missions/{id}/export", "mission_es.queries.audit:export"),
    "stats": Read("/v1/stats", "mission_es.queries.stats:stats"),
    "view": Read("/v1/stats/rows", "mission_es.queries.sql_views:view"),
    "log": Read("/v1/missions/{id}/events", "mission_es.queries.mission:log"),
    "transcript": Read("/v1/missions/{id}/transcript", "mission_es.queries.mission:transcript"),
}
