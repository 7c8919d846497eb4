"""The Python packages that the work no longer declares.

Neither pip nor an inexact sync removes them, so code that still imports one would pass its check.
"""

import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from importlib.metadata import PathDistribution
from pathlib import Path
from typing import NamedTuple

from mission_es.workspace.dependencies import requirements
from mission_es.workspace.files import read_text
from mission_es.workspace.trees import Change

_EXTRA = re.compile(r"""extra *== *["']([^"']+)""")
_OF_OTHER_TOOLS = re.compile(r"(^|/)(environment[^/]*\.ya?ml|pixi\.toml|hatch\.toml)$")
_INSTALLERS = {"pip", "setuptools", "wheel", "uv", "poetry"}
"""An environment has these without being told to."""
_RUN_UNNAMED = {"pytest", "mission_es"}
"""A check or a worker may run these, though nothing in the project names them."""


class Mentions(NamedTuple):
    """The text that names requirements, by manifest."""

    before: dict[str, str]
    """Only of those that the work has changed."""
    now: dict[str, str]
    moved: list[str]

    @property
    def paths(self) -> list[str]:
        return list(self.before | self.now)

    @property
    def upgraded(self) -> set[str]:
        """The packages of which a manifest asks for another version than it did."""
        found: set[str] = set()
        for path, text in self.before.items():
            old, new = map(requirements.in_lines, (text, self.now.get(path, "")))
            found |= {*map(requirements.name_in, old)} & {*map(requirements.name_in, new - old)}
        return found

    def of(self, paths: list[str]) -> tuple[str, str]:
        """Before and now, for those manifests, or for all if there are none."""
        old, new = ([each.get(p, "") for p in paths or each] for each in (self.before, self.now))
        return "\n".join(old), "\n".join([*new, *self.moved])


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


def packages(
    before: str,
    now: str,
    sites: Iterable[Path],
    own: Collection[Path],
    upgraded: Collection[str] = (),
    is_used: Callable[[str], bool] = lambda _: True,
) -> list[str]:
    """Those that `before` names and those that came with them, unless one in use needs them.

    `own` are the records of the project's packages, which say what it used to need. So do those of
    the `upgraded`, whose install brings back what they still need. `is_used` is asked about
    undeclared packages, of which a shared Python has many that are other projects'.
    """
    before, now = (
        requirements.normalised(requirements.without_comments(text)) for text in (before, now)
    )
    records = [each for each in requirements.records(sites) if each not in own]
    names = {each: requirements.name_of_record(each) for each in records}
    undeclared = set(names.values()) - _words(now) - _INSTALLERS
    if not (removed := undeclared & _words(before)):
        return []
    lines = [
        (name, requirements.normalised(line))
        for record, name in names.items()
        for line in _required_by(record)
    ]
    plugins = {n for r, n in names.items() if "[pytest11]" in read_text(r, "entry_points.txt")}
    perhaps_unused = undeclared - plugins - _RUN_UNNAMED
    undeclared -= {name for record, name in names.items() if _was_asked_of_pip(record)}
    # The project may declare these in a file of no known kind.
    of_own = {requirements.name_in(line) for each in own for line in _required_by(each)}
    undeclared -= of_own
    removed = _reached(removed, [each for each in _needs(lines, before) if each[1] in undeclared])
    needs = [each for each in _needs(lines, now) if each[0] not in upgraded]
    dependents = _reached(removed, [(needed, name) for name, needed in needs]) - removed
    used = {name for name in dependents if name not in perhaps_unused - of_own or is_used(name)}
    return sorted(removed - _reached(used, needs))


def _reached(start: set[str], steps: list[tuple[str, str]]) -> set[str]:
    found = set(start)
    while more := {to for origin, to in steps if origin in found} - found:
        found |= more
    return found


def _required_by(record: Path) -> list[str]:
    with suppress(ValueError, TypeError):  # its metadata is not UTF-8, or is missing
        return PathDistribution(record).requires or []
    return []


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
