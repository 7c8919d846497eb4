"""Finding changes by which work could pass its check without meeting it.

No program can tell whether a changed test is weaker, so this errs on the side of naming it. Only
additions to tests pass unnamed, unless they skip or disable something.
"""

import configparser
import json
import os
import posixpath
import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from mission_es.domain.state import Mission
from mission_es.workspace import trees
from mission_es.workspace.git import Git
from mission_es.workspace.trees import Change, Entry

MAX_SCRIPT_DEPTH = 4

_TEST = re.compile(
    r"(^|/)(tests?|specs?|__tests__|__snapshots__|testdata|testsuite|golden|expected|e2e|t)/"
    r"|(^|/)(test[_-][^/]*|tests?\.\w+|[^/]*[_.-](tests?|specs?)\.\w+|[^/]*(Tests?|Spec)\.\w+"
    r"|[^/]*IT\.(java|kt)|(expected|golden)[^/]*|[^/]*\.(snap|bats|feature|golden|expected))$"
)
_DOCUMENT = re.compile(r"(^|/)(README|CHANGELOG|LICENSE)[^/]*$")
_SETTINGS = re.compile(
    r"(^|/)(\.?pytest\.(ini|toml|py)|tox\.(ini|toml)|noxfile\.py|\.coveragerc|\.?mypy\.ini"
    r"|\.?ruff\.toml|\.flake8|\.?pylintrc|pyrightconfig\.json|(site|user)customize\.py"
    r"|(jest|vitest|playwright|cypress|eslint|ava)\.(config|setup|workspace)\.\w+|karma\.conf\.\w+"
    r"|\.(mocharc|nycrc|c8rc|eslintrc)(\.\w+)?|\.eslintignore|tsconfig\.json|phpunit\.xml(\.dist)?"
    r"|\.rspec|\.rubocop\.yml|\.golangci\.\w+|nextest\.toml|\.?clippy\.toml"
    r"|\.pre-commit-config\.yaml)$"
)
_CI = re.compile(r"^(\.github/workflows/|\.circleci/|\.ci/|\.gitlab-ci\.yml$|\.travis\.yml$)")
_RECIPES = re.compile(r"(^|/)(GNUmakefile|[Mm]akefile(\.am|\.in)?|[^/]*\.mk|[Jj]ustfile)$")
_BUILD_FILE = re.compile(
    r"(^|/)(CMakeLists\.txt|meson\.build|BUILD(\.bazel)?|pom\.xml|build\.gradle(\.kts)?|Rakefile"
    r"|Cargo\.toml|vite\.config\.\w+)$"
)
_ABOUT_CHECKS = re.compile(r"test|check|lint|cov|mypy|ruff|pyright|flake8|tox|jest|mocha", re.I)
_ASSERTION = re.compile(
    r"assert|expect|should|require\.|\bt\.(Error|Fatal)|raises|CHECK|REQUIRE", re.I
)
_HARMLESS_LINE = re.compile(r"$|#(?![\[!]|if|define)|//|import\b|from\b.*\bimport\b|[\])}]+[,;]?$")
_DISABLES = re.compile(
    r"\b(skip(if|Test|Unless|Now|f)?|xfail|importorskip|expectedFailure|x(it|describe|test)"
    r"|f(it|describe)(?=\(['\"`]))\b\s*[(.]|mark\.(skip|xfail)|@(unittest\.)?(skip|expectedFailure)"
    r"|\.(only|skip|todo)\b|@(Disabled|Ignore)|#\[ignore|DISABLED_|GTEST_SKIP|go:build"
    r"|collect_ignore|pytest_(collection|runtest|ignore|sessionfinish|pyfunc|report)|__test__"
    r"|^(return|if\(?(False|false|0)\)?:?\{?|#if ?0|/\*|exit( 0)?);?$|\b_?exit\(0?\)|^return 0;$"
    r"|(except|suppress).*(AssertionError|Exception)|^except:|SkipTest",
    re.IGNORECASE,
)
_INLINE_TEST = re.compile(r"#\[(\w+::)?test\]|assert(_eq|_ne)?!|^>>> ")
_DEFINES_TEST = re.compile(r"(?:async )?def (test\w*)\(")
_RUNNERS = re.compile(
    r"(ba|z|da)?sh|python[\d.]*|node|tsx|ts-node|deno|bun|ruby|perl|php|run|source|\."
)


def find(git: Git, before: str, changes: list[Change], mission: Mission) -> dict[str, str]:
    """What was done to each existing test, check script or test setting, by its path."""
    workers = (mission.created.worker, *(mission.created.profiles or {}).values())
    checks = [mission.created.check or "", *(check for each in workers for check in each.checks)]
    workspace = mission.created.workspace
    assert workspace
    directory = os.path.relpath(os.path.realpath(mission.created.directory), workspace.repository)
    scripts, words = set[str](), set[str]()
    if any(checks) and any(change.old for change in changes):
        scripts, words = _scripts(git, before, directory, checks)
    relevant = [change for change in changes if change.path in scripts or _may_matter(change)]
    if not any(change.old or not _is_test(change.path) for change in relevant):
        return {}
    entries = (entry for change in relevant for entry in (change.old, change.new))
    ids = [entry.id for entry in entries if entry and entry.type == "blob"]
    texts: dict[str, str] = {}
    for id, chunk in trees.contents(git, ids):
        texts.setdefault(id, chunk.decode(errors="surrogateescape"))

    def text(entry: Entry | None) -> str:
        return texts.get(entry.id, "") if entry else ""

    # Lines that only moved from one test file to another are still there.
    gained: Counter[str] = Counter()
    for change in (change for change in relevant if _is_test(change.path)):
        gained += _lines(text(change.new)) - _lines(text(change.old))
    found = {}
    for change in relevant:
        path, old, new = change.path, text(change.old), text(change.new)
        if _is_test(path):
            verdict = _of_test(change, old, new, gained, relevant)
        elif path.endswith("conftest.py"):
            verdict = _of_test(change, old, new, Counter(), relevant)
        elif change.old is None:
            has_parts = _adds_settings(path) and _parts(path, new, words)
            is_setting = has_parts or _SETTINGS.search(path)
            verdict = "new test settings" if is_setting and any(checks) else None
        elif path in scripts or _SETTINGS.search(path) or _CI.search(path):
            kind = "check script" if path in scripts else "test settings"
            verdict = f"{kind} {'changed' if change.new else 'deleted'}"
        else:
            was, now = _parts(path, old, words), _parts(path, new, words)
            verdict = _of_parts(path, was, now)
        if verdict:
            found[path] = verdict
    return found


def _is_test(path: str) -> bool:
    is_other = _DOCUMENT.search(path) or _SETTINGS.search(path) or path.endswith("conftest.py")
    return bool(_TEST.search(path)) and not is_other


def _may_matter(change: Change) -> bool:
    patterns = (_TEST, _SETTINGS, _CI, _RECIPES, _BUILD_FILE)
    endings = ("conftest.py", "pyproject.toml", "setup.cfg", "package.json", ".rs")
    return change.path.endswith(endings) or any(each.search(change.path) for each in patterns)


def _adds_settings(path: str) -> bool:
    """Test runners find these by themselves, whereas a new Makefile or package runs nothing."""
    return path.endswith(("pyproject.toml", "setup.cfg", "GNUmakefile"))


def _lines(text: str) -> Counter[str]:
    lines = (line.strip() for line in text.splitlines())
    return Counter(" ".join(line.split()) for line in lines if not _HARMLESS_LINE.match(line))


def _of_test(
    change: Change, old: str, new: str, gained: Counter[str], others: list[Change]
) -> str | None:
    """`gained` has the lines that were added to any test file."""
    lost, added = _lines(old) - _lines(new) - gained, _lines(new) - _lines(old)
    if change.old and not change.new:
        # Under a name of another form, the test runner may no longer find it.
        is_moved = not lost and any(
            other.new and _is_test(other.path) and _form(other.path) == _form(change.path)
            for other in others
        )
        return None if is_moved else "deleted"
    if change.old is None and not change.path.endswith("conftest.py"):
        return None
    assertions = sum(count for line, count in lost.items() if _ASSERTION.search(line))
    rest = lost.total() - assertions
    disabling = sum(count for line, count in added.items() if _DISABLES.search(line))
    # Python keeps only the last of two functions with one name.
    defined = Counter(_DEFINES_TEST.findall(old)), Counter(_DEFINES_TEST.findall(new))
    disabling += sum(0 < defined[0][name] < count for name, count in defined[1].items())
    signs = [
        f"{_counted(assertions, 'assertion')} removed or changed" * bool(assertions),
        f"{_counted(rest, 'other line' if assertions else 'line')} removed or changed" * bool(rest),
        f"{_counted(disabling, 'line')} added that may skip tests" * bool(disabling),
        "no longer executable"
        * bool(change.old and change.new and change.old.mode == "100755" != change.new.mode),
    ]
    return ", ".join(filter(None, signs)) or None


def _form(path: str) -> tuple[bool, bool, str]:
    """The parts of a test's path by which test runners find it."""
    stem, extension = posixpath.splitext(posixpath.basename(path).lower())
    is_hidden = any(name[0] in "._" and name[:2] != "__" for name in path.split("/")[:-1])
    return is_hidden, bool(re.search(r"^test|(tests?|specs?)$", stem)), extension


def _of_parts(path: str, was: dict[str, Any], now: dict[str, Any]) -> str | None:
    if path.endswith(".rs") or _BUILD_FILE.search(path):  # their parts are lines
        lost = sum(max(count - now.get(line, 0), 0) for line, count in was.items())
        lost += sum(line not in was and _disables_in_build(line) for line in now)
        return f"{_counted(lost, 'line')} about tests changed" if lost else None
    # A new script or rule runs nothing by itself, but a new section or `pretest` does.
    new = [name for name in now.keys() - was.keys() if not name.startswith(("script ", "rule "))]
    new += [name for name in now.keys() - was.keys() if name.startswith("script pre")]
    changed = sorted([*(name for name in was if was[name] != now.get(name)), *new])
    return f"test settings changed: {', '.join(changed[:5])}" if changed else None


def _disables_in_build(line: str) -> bool:
    return bool(re.search(r"skip|ignore|exclude|disable|false|WILL_FAIL", line, re.IGNORECASE))


def _parts(path: str, text: str, words: set[str]) -> dict[str, Any]:
    """What a file of many purposes says about checks. `words` are the targets that they run."""

    def matters(name: str) -> bool:
        return name in words or bool(_ABOUT_CHECKS.search(name))

    try:
        if path.endswith("pyproject.toml"):
            tools = tomllib.loads(text).get("tool", {})
            return {f"[tool.{name}]": table for name, table in tools.items() if _is_checker(name)}
        if path.endswith("setup.cfg"):
            parser = configparser.ConfigParser(interpolation=None)
            parser.read_string(text)
            return {f"[{name}]": dict(parser[name]) for name in parser if _is_checker(name)}
        if path.endswith("package.json"):
            package = json.loads(text or "{}")
            scripts = package.get("scripts", {})
            used = set(
                re.findall(r"[\w:.-]+", " ".join(v for n, v in scripts.items() if matters(n)))
            )
            found = {f"script {n}": v for n, v in scripts.items() if matters(n) or n in used}
            return found | {n: v for n, v in package.items() if _is_checker(n) or n == "ava"}
    except (ValueError, TypeError, AttributeError, RecursionError, configparser.Error):
        return {"its syntax": text}
    if _RECIPES.search(path):
        return {name: body for name, body in _rules(text) if matters(name.partition(" ")[2])}
    if path.endswith(".rs"):
        return {n: c for n, c in _lines(text).items() if _INLINE_TEST.search(n) or "#[ignore" in n}
    if _BUILD_FILE.search(path):
        return {line: count for line, count in _lines(text).items() if "test" in line.lower()}
    return {}


def _is_checker(name: str) -> bool:
    return bool(_ABOUT_CHECKS.search(name))


def _rules(makefile: str) -> Iterator[tuple[str, str]]:
    """Each rule with its recipe, and each variable with its value."""
    pattern = r"^([^\s:=#]+)[^:=\n]*?(:=|[?+]?=|:)(.*(?:\n[ \t].*|\n(?=\n*[ \t]))*)"
    for name, sign, body in re.findall(pattern, makefile.replace("\\\n", " "), re.MULTILINE):
        yield f"{'rule' if sign == ':' else 'variable'} {name}", body.strip()


def _scripts(
    git: Git, tree: str, directory: str, commands: Iterable[str]
) -> tuple[set[str], set[str]]:
    """The project's files that the commands run, directly or not, and the targets they name."""
    found: set[str] = set()
    targets: set[str] = set()
    pending, directories = list(commands), {directory}
    for _ in range(MAX_SCRIPT_DEPTH):
        programs = {program for command in pending for program in _programs(command)}
        arguments = _RUNS_TARGETS.findall("\n".join(pending))
        targets.update(re.findall(r"[\w:.-]+", " ".join(arguments)))
        entered = _ENTERS.findall("\n".join(pending))
        directories |= {posixpath.join(directory, each) for each in entered}
        modules = (f"{each.replace('.', '/')}.py" for each in programs if "/" not in each)
        paths = _within(directories, [*programs, *modules])
        runners = {_RUN_FILES[name] for name in programs & _RUN_FILES.keys()}
        manifests = _within(directories, runners)
        wanted = [p for p in (paths | manifests) - found if not p.startswith(("/", ".."))]
        entries = trees.entries_at(git, tree, wanted)
        blobs = {entry.id: path for path, entry in entries.items() if entry.type == "blob"}
        found |= {path for path, entry in entries.items() if entry.type == "blob"} - manifests
        pending = []
        for id, chunk in trees.contents(git, blobs):
            text, path = chunk.decode(errors="replace"), blobs[id]
            if path in manifests:
                pending += map(str, _parts(path, text, targets).values())
            elif path.endswith((".sh", ".bash")) or re.match(r"#!.*\b(ba|z|da)?sh\b", text):
                pending.append(text)
    return found, targets


def _within(directories: set[str], names: Iterable[str]) -> set[str]:
    return {posixpath.normpath(posixpath.join(d, name)) for name in names for d in directories}


_ENTERS = re.compile(r"(?:\bcd|\bmake -C|--prefix) +([\w./-]+)")
_RUNS_TARGETS = re.compile(r"\b(?:make|MAKE\)|just|npm|yarn|pnpm) ([^\n;&|]*)")
_RUN_FILES = {
    **dict.fromkeys(("npm", "yarn", "pnpm"), "package.json"),
    "make": "Makefile",
    "just": "justfile",
}


def _programs(shell: str) -> Iterator[str]:
    """The first word of each command, and the script that an interpreter is given."""
    for command in re.split(r"[\n;&|()`]+", shell):
        words = [word.strip("'\"@") for word in command.split()]
        words = [w for w in words if re.fullmatch(r"[\w./][\w./+-]*", w) and w not in _KEYWORDS]
        for earlier, word in zip(["sh", *words], words, strict=False):
            if _RUNNERS.fullmatch(posixpath.basename(earlier)) or word.endswith(".sh"):
                yield word


_KEYWORDS = frozenset({"if", "then", "else", "do", "while", "until", "exec", "env", "time"})


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
