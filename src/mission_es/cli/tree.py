"""A mission as lines of text."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, TextIO

from mission_es.cli.terminal import safe, styled
from mission_es.cli.times import with_local_times
from mission_es.domain.quantities import format_duration
from mission_es.domain.text import one_line

if TYPE_CHECKING:
    from mission_es.domain.view_types import MissionSummary, NodeView


_MARKS = {
    "ready": ("○", "dim"),
    "interrupted": ("↻", "yellow"),
    "running": ("●", "cyan"),
    "stopped": ("■", "yellow"),
    "blocked": ("◌", "blue"),
    "done": ("✓", "green"),
    "failed": ("✗", "red"),
}


def spending(view: NodeView | MissionSummary) -> str:
    """The cost, or the tokens where that is unknown. Empty if neither was reported."""
    if view["cost"] is not None:
        return f"${view['cost']:.2f}"
    return "" if view["tokens"] is None else f"{view['tokens']:,} tokens"


def details(node: NodeView) -> str:
    """The text after a node's status: why it failed or waits, or how long it ran, and its cost."""
    return "  ".join(filter(None, (_circumstances(node), spending(node))))


def _circumstances(node: NodeView) -> str:
    if node["status"] == "failed":
        return one_line(node["result"] or "", 300)
    if node["status"] == "done":
        return format_duration(node["run_ms"] or 0)
    parts = []
    if waiting := node["waiting_for"]:
        words = with_local_times(one_line(waiting["words"], 300))
        parts.append(f"waits ({waiting['reason']}): {words}")
    if node["question"]:
        parts.append(one_line(node["question"]["question"], 300))
    if node["last_problem"]:
        parts.append(one_line(node["last_problem"], 300))
    return "; ".join(["in trouble", *parts] if node["troubled"] else parts)


def lines(
    nodes: Mapping[str, NodeView],
    top: str,
    stream: TextIO,
    fold_done: bool = False,
    stopped: bool = False,
) -> Iterator[str]:
    """The tree below `top`. With `fold_done`, a finished subtree is one line.

    `stopped` says that no engine is alive, so that no node is really running.
    """
    seen: set[str] = set()
    pending = [(top, "", "")]
    while pending:
        id, branch, indent = pending.pop()
        node = nodes[id]
        status = "stopped" if stopped and node["status"] == "running" else node["status"]
        mark, colour = _MARKS[status]
        words = "(shared; see above)" if id in seen else details(node)
        yield (
            f"{styled(branch, 'dim', stream)}{styled(mark, colour, stream)} "
            f"{styled(id, 'dim', stream)} {safe(one_line(node['title'], 70))}  "
            f"{styled(status, colour, stream)}  {styled(safe(words), 'dim', stream)}"
        ).rstrip()
        if id in seen or (fold_done and node["status"] == "done"):
            continue
        seen.add(id)
        for place, child in enumerate(reversed(node["children"])):
            fork, stem = ("├─ ", "│  ") if place else ("└─ ", "   ")
            pending.append((child, indent + fork, indent + stem))


def totals(mission: MissionSummary) -> str:
    """Nodes, time and cost in a few words."""
    count = mission["node_count"]
    nodes = f"{count - mission['unfinished']} of {count}" if mission["unfinished"] else str(count)
    parts = [f"{nodes} node{'s' * (count != 1)}{' ended' * bool(mission['unfinished'])}"]
    if mission["total_ms"] is not None:
        parts.append(format_duration(mission["total_ms"]))
    if mission["tokens"] is not None:
        parts.append(f"{mission['tokens']:,} tokens")
    if mission["cost"] is not None:
        parts.append(f"${mission['cost']:.2f}")
    elif mission["worker"].startswith("agent"):
        parts.append("cost unknown")
    return ", ".join(parts)
