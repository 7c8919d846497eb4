"""The settings of test runners, linters and CI, also where they are part of a larger file."""

import configparser
import json
import re
import tomllib
from collections.abc import Collection
from typing import Any

from mission_es.workspace.check_changes.suite import Edit, counted, lines

WORD = re.compile(r"[\w:.-]+")

_SETTINGS = re.compile(
    r"(^|/)(\.?pytest\.(ini|toml|py)|tox\.(ini|toml)|noxfile\.py|\.coveragerc|\.?mypy\.ini"
    r"|\.?ruff\.toml|\.flake8|\.?pylintrc|pyrightconfig\.json|(site|user)customize\.py"
    r"|(jest|vitest|playwright|cypress|eslint|ava)\.(config|setup|workspace)\.\w+|karma\.conf\.\w+"
    r"|\.(mocharc|nycrc|c8rc|eslintrc)(\.\w+)?|\.eslintignore|tsconfig\.json|phpunit\.xml(\.dist)?"
    r"|\.rspec|\.rubocop\.yml|\.golangci\.\w+|nextest\.toml|\.?clippy\.toml"
    r"|\.pre-commit-config\.yaml)$"
)
_CI = re.compile(r"\.github/workflows/|\.circleci/|\.ci/|\.gitlab-ci\.yml$|\.travis\.yml$")
_MANIFESTS = ("pyproject.toml", "setup.cfg", "package.json")
_MAKEFILE = re.compile(r"(^|/)(GNUmakefile|[Mm]akefile(\.am|\.in)?|[^/]*\.mk|[Jj]ustfile)$")
_BUILD_FILE = re.compile(
    r"(^|/)(CMakeLists\.txt|meson\.build|BUILD(\.bazel)?|pom\.xml|build\.gradle(\.kts)?|Rakefile"
    r"|Cargo\.toml|vite\.config\.\w+)$"
)
_ABOUT_CHECKS = re.compile(r"test|check|lint|cov|mypy|ruff|pyright|flake8|tox|jest|mocha", re.I)
_RUST_TEST = re.compile(r"#\[(\w+::)?test\]|#\[ignore|assert(_eq|_ne)?!")
_DISABLES = re.compile(r"skip|ignore|exclude|disable|false|WILL_FAIL", re.IGNORECASE)
_MAKE_DEFINITION = re.compile(
    r"^([^\s:=#]+)[^:=\n]*?(:=|[?+]?=|:)(.*)((?:\n[ \t].*|\n(?=\n*[ \t]))*)", re.MULTILINE
)
_BUILDING_RULES = ("all", "build")


def is_wholly(path: str) -> bool:
    """Whether all of the file is such settings."""
    return bool(_SETTINGS.search(path) or _CI.match(path))


def may_have(path: str) -> bool:
    is_mixed = _MAKEFILE.search(path) or _BUILD_FILE.search(path)
    return is_wholly(path) or bool(is_mixed) or path.endswith((*_MANIFESTS, ".rs"))


def is_new(edit: Edit) -> bool:
    """Whether a check would pick up a new file by itself, as it would not a new Makefile."""
    is_found = edit.path.endswith(("pyproject.toml", "setup.cfg", "GNUmakefile"))
    return bool(_SETTINGS.search(edit.path) or (is_found and parts(edit.path, edit.new, ())))


def changed_parts(edit: Edit, targets: Collection[str]) -> str | None:
    if edit.path.endswith(".rs") or _BUILD_FILE.search(edit.path):
        return _changed_lines(edit)
    before, after = parts(edit.path, edit.old, targets), parts(edit.path, edit.new, targets)
    changed = [name for name in before if before[name] != after.get(name)]
    for name in after.keys() - before.keys():
        # A new script or rule runs nothing by itself, but a new section or a `pretest` does.
        if name.startswith("script pre") or not name.startswith(("script ", "rule ")):
            changed.append(name)
    return f"test settings changed: {', '.join(sorted(changed)[:5])}" if changed else None


def parts(path: str, text: str, targets: Collection[str]) -> dict[str, Any]:
    """What a manifest or a Makefile says about checks. `targets` are those that a check runs."""
    try:
        if path.endswith("pyproject.toml"):
            tools = tomllib.loads(text).get("tool", {})
            return {f"[tool.{n}]": table for n, table in tools.items() if _ABOUT_CHECKS.search(n)}
        if path.endswith("setup.cfg"):
            parser = configparser.ConfigParser(interpolation=None)
            parser.read_string(text)
            return {f"[{n}]": dict(parser[n]) for n in parser if _ABOUT_CHECKS.search(n)}
        if path.endswith("package.json"):
            return _of_package(json.loads(text or "{}"), targets)
    except (ValueError, TypeError, AttributeError, RecursionError, configparser.Error):
        return {"its syntax": text}
    return _of_makefile(text, targets)


def _of_package(package: dict[str, Any], targets: Collection[str]) -> dict[str, Any]:
    scripts = package.get("scripts", {})
    names = {name for name in scripts if name in targets or _ABOUT_CHECKS.search(name)}
    names.update(*(scripts.keys() & WORD.findall(scripts[name]) for name in [*names]))
    runners = {n: value for n, value in package.items() if _ABOUT_CHECKS.search(n) or n == "ava"}
    return runners | {f"script {name}": scripts[name] for name in names}


def _of_makefile(text: str, targets: Collection[str]) -> dict[str, Any]:
    """The rules and variables about checks, and the named steps that those rules depend on."""
    definitions = _MAKE_DEFINITION.findall(text.replace("\\\n", " "))
    names = {name for name, *_ in definitions if name in targets or _ABOUT_CHECKS.search(name)}
    needed = {word for name, _, line, _ in definitions if name in names for word in line.split()}
    names.update(word for word in needed if "." not in word and word not in _BUILDING_RULES)
    found: dict[str, str] = {}
    for name, sign, line, recipe in definitions:
        if name in names:
            key = f"{'rule' if sign == ':' else 'variable'} {name}"
            found[key] = f"{found.get(key, '')}{line}{recipe.rstrip()}\n"
    return found


def _changed_lines(edit: Edit) -> str | None:
    """For build files, and for Rust, whose tests are in its sources."""
    about_tests = _RUST_TEST if edit.path.endswith(".rs") else re.compile("test", re.IGNORECASE)
    before, after = lines(edit.old), lines(edit.new)
    changed = [*(before - after), *filter(_DISABLES.search, after - before)]
    count = sum(bool(about_tests.search(line)) for line in changed)
    return f"{counted(count, 'line')} about tests changed" if count else None
