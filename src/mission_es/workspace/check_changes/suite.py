"""Comparing test files, line by line, in any language."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from mission_es.workspace.trees import Change

_TEST = re.compile(
    r"(^|/)(tests?|specs?|__tests__|__snapshots__|testdata|testsuite|golden|expected|e2e|t)/"
    r"|(^|/)(test[_-][^/]*|tests?\.\w+|[^/]*[_.-](tests?|specs?)\.\w+|[^/]*(Tests?|Spec)\.\w+"
    r"|[^/]*IT\.(java|kt)|conftest\.py|(expected|golden)[^/]*"
    r"|[^/]*\.(snap|bats|feature|golden|expected))$"
)
_DOCUMENT = re.compile(r"(^|/)(README|CHANGELOG|LICENSE)[^/]*$")
_HARMLESS_LINE = re.compile(r"$|#(?![\[!]|if|define)|//|import\b|from\b.*\bimport\b|[\])}]+[,;]?$")
"""Blank, a comment, an import or closing brackets."""
_ASSERTION = re.compile(r"assert|expect|should|require|check|raises|\bt\.(Error|Fatal)", re.I)
_DISABLES = re.compile(
    r"""
    \b(skip(if|Test|Unless|Now|f)?|xfail|importorskip)\s*[(.] | SkipTest     # a call that skips
    | \b[xf](it|describe|test)\(['"`] | \.(only|skip|todo)\b                 # JavaScript
    | mark\.(skip|xfail) | @(unittest\.)?(skip|expectedFailure) | __test__   # Python
    | collect_ignore | pytest_(collection|runtest|ignore|sessionfinish|pyfunc|report)
    | @(Disabled|Ignore) | \#\[ignore | DISABLED_ | GTEST_SKIP               # Java, Rust, C++
    | ^(return(\ 0|\ None)?|exit(\ 0)?);?$ | \b_?exit\(0?\)                  # an early end
    | ^(if\ ?\(?(false|0)\)?\ ?[:{]?|\#if\ 0|/\*)$                           # code that never runs
    | (except|suppress).*(AssertionError|Exception) | ^except:               # a swallowed failure
    """,
    re.IGNORECASE | re.VERBOSE,
)
_PYTHON_TEST = re.compile(r"def (test\w*)\(")


class Edit(NamedTuple):
    change: Change
    old: str
    new: str

    @property
    def path(self) -> str:
        return self.change.path


def is_test(path: str) -> bool:
    return bool(_TEST.search(path)) and not _DOCUMENT.search(path)


def lines(text: str) -> Counter[str]:
    """Those that do something, whatever their order and spacing."""
    stripped = (line.strip() for line in text.splitlines())
    return Counter(" ".join(line.split()) for line in stripped if not _HARMLESS_LINE.match(line))


def weakenings(edits: list[Edit]) -> dict[str, str]:
    """How each test file may have become weaker, by its path."""
    gained: defaultdict[Hashable, Counter[str]] = defaultdict(Counter)
    lost: Counter[str] = Counter()
    for edit in edits:
        gained[_form(edit.path)] += lines(edit.new) - lines(edit.old)
        lost += lines(edit.old) - lines(edit.new)
    found = {}
    for edit in edits:
        # Lines that moved to a file like this one still run, unless a skip came with them.
        moved = gained[_form(edit.path)]
        if verdict := _weakening(edit, Counter() if _disabling(moved - lost) else moved):
            found[edit.path] = verdict
    return found


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _weakening(edit: Edit, moved: Counter[str]) -> str | None:
    _, old, new = edit.change
    lost = lines(edit.old) - lines(edit.new) - moved
    if not new:
        return "deleted" if lost or not moved else None
    if not old and not edit.path.endswith("conftest.py"):  # which acts on the tests beside it
        return None
    assertions = sum(count for line, count in lost.items() if _ASSERTION.search(line))
    disabling = _disabling(lines(edit.new) - lines(edit.old))
    # Python keeps only the last of two functions with one name.
    before, after = (Counter(_PYTHON_TEST.findall(text)) for text in (edit.old, edit.new))
    disabling += sum(0 < before[name] < count for name, count in after.items())
    signs = []
    if assertions:
        signs.append(f"{counted(assertions, 'assertion')} removed or changed")
    if rest := lost.total() - assertions:
        signs.append(f"{counted(rest, 'other line' if assertions else 'line')} removed or changed")
    if disabling:
        signs.append(f"{counted(disabling, 'line')} added that may skip tests")
    if old and old.mode == "100755" != new.mode:
        signs.append("no longer executable")
    return ", ".join(signs) or None


def _disabling(added: Counter[str]) -> int:
    return sum(count for line, count in added.items() if _DISABLES.search(line))


def _form(path: str) -> Hashable:
    """The parts of a test's path by which test runners find it."""
    *directories, name = path.split("/")
    stem, extension = posixpath.splitext(name.lower())
    is_hidden = any(each[0] in "._" and each[:2] != "__" for each in directories)
    is_named_so = bool(re.search(r"^test|(tests?|specs?)$", stem))
    return tuple(directories[:1]), is_hidden, is_named_so, extension
