"""What a worker has been told before its result counts, and the reasons that it gave."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from mission_es.domain import events as e
from mission_es.domain.state import Node
from mission_es.domain.text import one_line, repair

MAX_TELLINGS = 3
"""A worker that leaves a new log file in each round must get its result through in the end."""
REASON_TEXT = 300
_EXPLAINS = re.compile(r"\b(because|since|reason|why)\b", re.IGNORECASE)


def told(node: Node) -> set[str]:
    """The keys of all that its results were sent back for."""
    return {key for attempt in node.attempts for key in _findings(attempt.ending)}


def untold(node: Node, notices: Mapping[str, str]) -> dict[str, str]:
    if sum(bool(_findings(attempt.ending)) for attempt in node.attempts) >= MAX_TELLINGS:
        return {}
    known = told(node)
    return {key: notice for key, notice in notices.items() if repair(key) not in known}


def question_key(path: str) -> str:
    return f"check {path}"


def reason_for(node: Node, path: str) -> str | None:
    """What the node's results say of why it changed a test, a check script or a test setting.

    Unasked, that takes a line that names the file and explains. Once asked, any line that names
    the file will do, and so will any result that differs from the one that was sent back.
    """
    questioned: str | None = None
    latest, reasons = "", []
    for ending in (attempt.ending for attempt in node.attempts):
        if questioned is None and question_key(path) in _findings(ending):
            questioned = latest
        elif isinstance(ending, e.Proposed):
            latest = ending.result
            naming = list(_lines_naming(path, latest))
            reasons += [(0, line) for line in naming if _EXPLAINS.search(line.replace(path, ""))]
            if questioned is not None:
                reasons += [(1, line) for line in naming] + [(2, latest)] * (latest != questioned)
    return one_line(min(reasons, key=lambda pair: pair[0])[1], REASON_TEXT) if reasons else None


def _lines_naming(path: str, result: str) -> Iterator[str]:
    name = posixpath.basename(path)
    return (line for line in result.splitlines() if name in line)


def _findings(ending: e.Event | None) -> tuple[str, ...]:
    evidence = ending.evidence if isinstance(ending, e.Reclaimed) else None
    return (evidence and evidence.findings) or ()
