"""The Python packages that the work no longer declares.

Neither pip nor an inexact sync removes them, so code that still imports one would pass its check.
"""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from mission_es.workspace.dependencies import requirements
from mission_es.workspace.files import read_text
from mission_es.workspace.trees import Change

_REQUIREMENT = re.compile(r"^Requires-Dist: *(.*)", re.MULTILINE)
_EXTRA = re.compile(r"""extra *== *["']([^"']+)""")
_OF_OTHER_TOOLS = re.compile(r"(^|/)(environment[^/]*\.ya?ml|pixi\.toml|hatch\.toml)$")
_INSTALLERS = {"pip", "setuptools", "wheel", "uv", "poetry"}
"""An environment has these without being told to."""


def moved_elsewhere(changes: list[Change], manifests: Collection[str], copy: Path) -> list[str]:
    """The text of the files that may have taken over from the deleted ones among `manifests`."""
    deleted = {each.old for each in changes if each.path in manifests and not each.new}
    texts = []
    for path, old, new in changes if deleted else ():
        if new in deleted or (not old and path in manifests) or _OF_OTHER_TOOLS.search(path):
            texts.append(requirements.mentioned(path, read_text(copy, path)))
        elif not old and path.endswith((".txt", ".in")):
            texts += requirements.in_lines(read_text(copy, path))
    return texts


def packages(before: str, now: str, sites: Iterable[Path], own: Collection[Path]) -> list[str]:
    """Those that `before` names and those that came with them, unless anything else needs them.

    `own` are the records of the project's packages, which say what it used to need.
    """
    before, now = (
        requirements.normalised(requirements.without_comments(text)) for text in (before, now)
    )
    records = [each for site in sites for each in site.glob("*.dist-info") if each not in own]
    names = {each: requirements.name_of_record(each) for each in records}
    undeclared = set(names.values()) - _words(now) - _INSTALLERS
    if not (removed := undeclared & _words(before)):
        return []
    lines = [
        (name, requirements.normalised(line))
        for record, name in names.items()
        for line in _REQUIREMENT.findall(read_text(record, "METADATA"))
    ]
    undeclared -= {name for record, name in names.items() if _was_asked_of_pip(record)}
    # The project may declare these in a file of no known kind.
    of_own = (line for each in own for line in _REQUIREMENT.findall(read_text(each, "METADATA")))
    undeclared -= set(map(requirements.name_in, of_own))
    needs = _needs(lines, before)
    while more := {needed for name, needed in needs if name in removed} & undeclared - removed:
        removed |= more
    needs = _needs(lines, now)
    while kept := {needed for name, needed in needs if name not in removed} & removed:
        removed -= kept
    return sorted(removed)


def _needs(lines: list[tuple[str, str]], declared: str) -> list[tuple[str, str]]:
    """Each package with one that it needs, given the extras that are asked for."""
    asked = "\n".join([declared, *(line for _, line in lines if not _EXTRA.search(line))])

    def applies(name: str, line: str) -> bool:
        extra = _EXTRA.search(line)
        return not extra or bool(
            re.search(rf"\b{re.escape(name)} *\[[^]]*{re.escape(extra[1])}", asked)
        )

    return [(name, requirements.name_in(line)) for name, line in lines if applies(name, line)]


def _was_asked_of_pip(record: Path) -> bool:
    """Other installers mark every package as requested, or none."""
    return read_text(record, "INSTALLER").strip() == "pip" and (record / "REQUESTED").exists()


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))
