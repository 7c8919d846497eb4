"""A mission's progress on standard error: a live tree on a terminal, and plain lines otherwise."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING

from mission_es.cli import terminal, tree
from mission_es.domain.text import one_line

if TYPE_CHECKING:
    from mission_es.domain.view_types import MissionView, NodeView

NOTABLE_WAIT_S = 1.0


class PlainProgress:
    """One line for each change of a node, and for a wait that lasts."""

    def __init__(self) -> None:
        self._last_printed: dict[str, object] = {}
        self._queued_since: dict[str, float] = {}

    def show(self, mission: MissionView, nodes: dict[str, NodeView]) -> None:
        now = time.monotonic()
        for node in mission["nodes"]:
            id, waiting = node["id"], node["waiting_for"]
            if node["status"] in ("ready", "interrupted") and not node["last_problem"]:
                if now - self._queued_since.setdefault(id, now) < NOTABLE_WAIT_S:
                    continue
            else:
                self._queued_since.pop(id, None)
            state = (node["status"], node["attempts"], waiting and waiting["reason"])
            if self._last_printed.get(id) != state:
                self._last_printed[id] = state
                words = tree.details(node)
                title = one_line(node["title"], 70)
                terminal.print_err(f"{id} {node['status']:<11} {title}{words and ': '}{words}")

    @contextmanager
    def active(self) -> Iterator[None]:
        yield

    @contextmanager
    def suspended(self) -> Iterator[None]:
        yield


class LiveTree(PlainProgress):
    def __init__(self) -> None:
        from rich.console import Console
        from rich.live import Live

        self._live = Live(console=Console(stderr=True), auto_refresh=False, transient=True)
        self._last: list[str] = []

    def show(self, mission: MissionView, nodes: dict[str, NodeView]) -> None:
        from rich.text import Text

        max_lines = max(5, self._live.console.height - 3)
        shown = list(islice(tree.lines(nodes, mission["id"], sys.stderr), max_lines + 1))
        if len(shown) > max_lines:
            folded = tree.lines(nodes, mission["id"], sys.stderr, fold_done=True)
            shown = list(islice(folded, max_lines + 1))
        if len(shown) > max_lines:
            shown[max_lines - 1 :] = [f"… see `mission show {mission['id']}` for the rest"]
        self._last = shown
        footer = terminal.styled(f"{tree.totals(mission)}; Ctrl-C pauses", "dim", sys.stderr)
        text = Text.from_ansi("\n".join([*shown, footer]), no_wrap=True, overflow="ellipsis")
        self._live.update(text, refresh=True)

    @contextmanager
    def active(self) -> Iterator[None]:
        try:
            with self._live:
                yield
        finally:
            print(*self._last, sep="\n", file=sys.stderr)

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """Make room for a question."""
        self._live.stop()
        try:
            yield
        finally:
            self._live.start()


def display() -> PlainProgress:
    return LiveTree() if sys.stderr.isatty() else PlainProgress()
