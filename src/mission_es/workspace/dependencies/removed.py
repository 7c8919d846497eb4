"""The Python packages that the work no longer declares.

Neither pip nor an inexact sync removes them, so code that still imports one would pass its check.
"""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from mission_es.workspace.files import read_text

_REQUIREMENT = re.compile(r"^Requires-Dist: *(.*)", re.MULTILINE)
_EXTRA = re.compile(r"""extra *== *["']([^"']+)""")
_COMMENT = re.compile(r"(^|\s)#.*")
_INSTALLERS = {"pip", "setuptools", "wheel", "uv", "poetry"}
"""An environment has these without being told to."""


def packages(before: str, now: str, sites: Iterable[Path], own: Collection[Path]) -> list[str]:
    """Those that `before` names, unless `now` does, or another installed package needs them.

    `own` are the records of the project's packages, which say what it used to need.
    """
    before, now = (_normalised(_COMMENT.sub("", text)) for text in (before, now))
    records = [each for site in sites for each in site.glob("*.dist-info") if each not in own]
    names = {each: _normalised(each.stem.partition("-")[0]) for each in records}
    removed = (set(names.values()) & _words(before)) - _words(now) - _INSTALLERS
    requirements = [
        (name, _normalised(line))
        for record, name in (names.items() if removed else ())
        for line in _REQUIREMENT.findall(read_text(record, "METADATA"))
    ]
    asked = "\n".join([now, *(line for _, line in requirements if not _EXTRA.search(line))])

    def applies(name: str, line: str) -> bool:
        extra = _EXTRA.search(line)
        return not extra or bool(
            re.search(rf"\b{re.escape(name)} *\[[^]]*{re.escape(extra[1])}", asked)
        )

    needs = [(name, re.split(r"\W", line)[0]) for name, line in requirements if applies(name, line)]
    while kept := {needed for name, needed in needs if name not in removed} & removed:
        removed -= kept
    return sorted(removed)


def _normalised(text: str) -> str:
    return re.sub(r"[-_.]+", "_", text).lower()


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))
