"""What `run` and `wait` say when a mission has ended."""

from collections.abc import Iterator

from mission_es.cli import tree
from mission_es.domain.text import one_line

MOST_LISTED = 10


def closing(mission: tree.View) -> Iterator[str]:
    id = mission["id"]
    verb = "is done" if mission["status"] == "done" else "failed"
    yield f"Mission {id} {verb}: {tree.totals(mission)}."
    failed = [node for node in mission["nodes"] if node["status"] == "failed" and node["id"] != id]
    for node in failed[:MOST_LISTED]:
        yield f"  failed: {node['id']} {one_line(node['title'], 60)}: {tree.remark(node)}"
    if len(failed) > MOST_LISTED:
        yield f"  and {len(failed) - MOST_LISTED} more; see `mission show {id}`."
    if failed or mission["status"] == "failed":
        yield f"For the cause: mission why {id}"
