"""A mission's report in Markdown, as the body of its pull request.

Workers' words are put in code blocks, where they can't mention people, close issues or load images.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from mission_es.domain.caveats import caveats, open_points
from mission_es.domain.state import Mission
from mission_es.domain.text import truncate

MAX_BODY = 60_000
"""GitHub takes 65,536 characters."""
MAX_BLOCK = 6_000
_TRIAL = {"passed": "passed", "failed": "failed", "unable": "could not start"}


def body(missions: Sequence[Mission], changed_files: str, has_others: bool = False) -> str:
    """`missions` are a mission and its follow-ups, oldest first.

    `has_others`: the branch also has commits that somebody else pushed.
    """
    head = f"## Changed files\n\n{_block(changed_files or 'none')}"
    if has_others:
        head += "\n\nThe checks and this list leave out the commits that others pushed here."
    reports: list[str] = []
    for mission in reversed(missions):
        report = "\n\n".join(_report(mission))
        if sum(map(len, [head, report, *reports])) > MAX_BODY:
            reports.append("Earlier missions are left out.")
            break
        reports.append(report)
    return "\n\n".join([*reports, head]) + "\n"


def _report(mission: Mission) -> Iterator[str]:
    root, qualified = mission.root, caveats(mission)
    kind = "Follow-up" if mission.created.follows else "Mission"
    yield f"## {kind} {mission.id}" + (f": done, with {', '.join(qualified)}" if qualified else "")
    verdict, findings = mission.review_verdict, [n.result or "" for n in mission.reviews[-1:]]
    if verdict == "disputed":
        yield from _section("Still disputed by the reviewer", findings)
    yield from _section("Goal", [root.description])
    yield from _section("What changed", [root.result or ""])
    if root.checks:
        before = _TRIAL[mission.trial.outcome] if mission.trial else "not run"
        yield f"### Checks\n\n{_block(chr(10).join(root.checks))}"
        yield f"Before the work: {before}. After it: passed."
    else:
        yield "### Checks\n\nNo check was set."
    if verdict == "accepted":
        yield from _section(f"Review: accepted in round {len(mission.reviews)}", findings)
    elif verdict != "disputed":
        yield "### Review\n\nNo reviewer gave a verdict."
    yield from _section("Open points", _open_points(mission))
    cost = "unknown" if mission.cost is None else f"${mission.cost:.2f}"
    tokens = "" if mission.tokens is None else f", {mission.tokens:,} tokens"
    yield f"### Cost\n\n{cost}{tokens}"


def _open_points(mission: Mission) -> Iterator[str]:
    for change in mission.check_changes:
        yield f"Changed check file {change.path} ({change.change}): {change.reason or 'no reason'}"
    for point in open_points(mission):
        yield f"{point.kind}: {point.text}"


def _section(heading: str, lines: Iterable[str]) -> Iterator[str]:
    if words := "\n".join(lines):
        yield f"### {heading}\n\n{_block(words)}"


def _block(words: str) -> str:
    words = truncate(words.strip("\n"), MAX_BLOCK)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", words))])
    return f"{fence}text\n{words}\n{fence}"
