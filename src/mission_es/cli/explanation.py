"""`why` as lines of text: one paragraph to read, and the evidence below it to look things up in."""

from __future__ import annotations

import re
import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from mission_es.cli.terminal import safe, styled
from mission_es.cli.times import local_time, with_local_times
from mission_es.domain.quantities import format_duration
from mission_es.domain.status import outcome_word
from mission_es.domain.text import one_line
from mission_es.domain.values import REJECTIONS

if TYPE_CHECKING:
    from mission_es.audit.explain.view_types import (
        AttemptView,
        NodeEvidence,
        StatementView,
        WhyView,
    )

MAX_WIDTH = 100
OUTPUT_LINES = 12
MAX_ATTEMPT_GROUPS = 10
MAX_CITATIONS = 4

_CITATION = re.compile(r"\[#\d+(?:,#\d+)*(?:,…)?\]")


def lines(why: WhyView) -> Iterator[str]:
    yield from _wrapped(" ".join(map(_cited, [*why["cause"], why["next"]])))
    yield f"To {why['purpose']}: {styled(why['command'], 'cyan')}"
    if len(why["trail"]) > 2:
        yield from _heading("The way down")
        for depth, step in enumerate(why["trail"][1:]):
            yield from _wrapped(_cited(step), "  " * min(depth + 1, 10) + "└ ")
    if origin := why["origin"]:
        yield from _node_evidence(
            origin, f" of {origin['id']} ({safe(one_line(origin['title'], 50))})"
        )
    if others := why["other_failures"]:
        yield from _heading("Other failures below")
        for other in others:
            yield from _wrapped(_cited(other), "  - ")
        if (more := why["more_failures"]) > 0:
            yield f"  and {more:,} more; see `mission show {why['id']}`."
    already_shown = origin["meanwhile"] if origin else ()
    rest = why | {"meanwhile": [entry for entry in why["meanwhile"] if entry not in already_shown]}
    yield from _node_evidence(rest, f" of {why['id']}" if origin else "")
    yield ""
    yield styled(f"[#N] is a position in the log: mission log {why['mission']}", "dim")


def _node_evidence(node: NodeEvidence, suffix: str) -> Iterator[str]:
    if node["attempts"]:
        yield from _heading(f"Attempts{suffix}")
        runs: list[list[AttemptView]] = []
        for attempt in node["attempts"]:
            if not attempt["like_the_last"]:
                runs.append([])
            runs[-1].append(attempt)
        if len(runs) > MAX_ATTEMPT_GROUPS:
            runs = runs[-MAX_ATTEMPT_GROUPS:]
            yield f"  The first {runs[0][0]['number'] - 1:,} are left out; --json has them."
        with_output = [run for run in runs if _output(run[-1])]
        for run in runs:
            yield from _attempts(run, run in with_output[-1:])
    suffix = suffix.partition(" (")[0]
    if node["corrections"]:
        yield from _heading(f"Corrections{suffix}")
        for correction in node["corrections"]:
            yield from _wrapped(_cited(correction), "  - ")
    if node["meanwhile"]:
        yield from _heading("Meanwhile")
        for entry in node["meanwhile"]:
            yield from _wrapped(_cited(entry), f"  {local_time(entry['at'])}  ")
    if total_ms := sum(part["spent_ms"] for part in node["time"]):
        yield from _heading(f"Time{suffix}: {format_duration(total_ms)}")
        for part in node["time"]:
            if (share := part["spent_ms"] / total_ms) >= 0.005:
                yield from _wrapped(
                    _cited(part), f"  {format_duration(part['spent_ms']):>11} {share:>4.0%}  "
                )


def _attempts(run: Sequence[AttemptView], with_output: bool) -> Iterator[str]:
    first, last = run[0], run[-1]
    numbers = f"{first['number']}" + f"-{last['number']}" * (len(run) > 1)
    outcome = outcome_word(last["outcome"] or "open")
    ended_well = last["outcome"] in ("submitted", "decomposed", "asked")
    colour = "green" if ended_well else "red" if last["charged"] else "yellow"
    took = (
        ""
        if last["run_ms"] is None
        else f", for {format_duration(sum(a['run_ms'] or 0 for a in run))}"
    )
    when = f"{safe(last['worker'])}, from {local_time(first['dispatched_at'])}{took}"
    yield f"  {numbers:<5} {styled(outcome, colour)}  {styled(when, 'dim')}"
    subject = "The result" if outcome in REJECTIONS else "It"
    subject = f"All {len(run)} ended alike. The last" if len(run) > 1 else subject
    yield from _wrapped(f"{subject} {_cited(last)}", " " * 8)
    for fact in last["facts"]:
        yield from _wrapped(_cited(fact), f"{' ' * 8}{fact['label'] + ':':<11}")
    output = _output(last).splitlines() if with_output else []
    if len(output) > OUTPUT_LINES:
        output[:-OUTPUT_LINES] = [f"[{len(output) - OUTPUT_LINES} earlier lines are in --json]"]
    for line in output:
        yield f"{' ' * 8}{styled('│', 'dim')} {line[:300]}"


def _output(attempt: AttemptView) -> str:
    return safe((attempt["evidence"] or {}).get("output") or "").strip("\n")


def _heading(text: str) -> tuple[str, str]:
    return "", styled(text, "bold")


def _cited(statement: StatementView) -> str:
    """A statement's text with its instants in local time, followed by the positions it cites."""
    text, events = (with_local_times(statement["text"]), statement["events"])
    listed = [f"#{position}" for position in events[:MAX_CITATIONS]] + ["…"] * (
        len(events) > MAX_CITATIONS
    )
    return f"{text} [{','.join(listed)}]" if listed else text


def _wrapped(text: str, opening: str = "") -> Iterator[str]:
    """Only a terminal gets line breaks, so that a search of the output finds whole sentences."""
    wrapped = [opening + safe(text)]
    if sys.stdout.isatty():
        wrapped = textwrap.wrap(
            safe(text),
            max(len(opening) + 20, min(MAX_WIDTH, shutil.get_terminal_size().columns)),
            initial_indent=opening,
            subsequent_indent=" " * len(opening),
            break_long_words=False,
            break_on_hyphens=False,
        )
    for line in wrapped:
        yield _CITATION.sub(lambda citation: styled(citation[0], "dim"), line)
