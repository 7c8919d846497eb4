"""What a Python manifest requires. One that can't be parsed is left for the check to refuse."""

import ast
import configparser
import os
import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import Any

from mission_es.workspace.files import read_text

_UNREADABLE = (ValueError, AttributeError, TypeError, RecursionError, SyntaxError, MemoryError)
_REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*) *(\[[^]]*\] *)?([<>=!~;@(][^\0]*)?")
_COMMENT = re.compile(r"(^|\s)#.*")
_INCLUDE = re.compile(
    r"^[\ufeff \t]*(?:-(r|c)|--(r)equirement|--(c)onstraint)[ \t=]*([^\s\0]+)", re.MULTILINE
)
_QUOTED = re.compile(r"""(?<=["'])[^"']+(?=["'])""")
_NOT_FROM_AN_INDEX = ("path", "git", "url")
_SETUP_KEYWORDS = ("install_requires", "extras_require")
_KEY_OF_REQUIREMENTS = re.compile("dependenc|^requires$|^deps$")


def is_python(path: str) -> bool:
    return path.endswith(("pyproject.toml", "Pipfile", "setup.py", "setup.cfg", ".txt"))


def is_lock(path: str) -> bool:
    """Whether it is a lock file that `pins` can read."""
    return PurePath(path).name in ("uv.lock", "poetry.lock", "pdm.lock")


def for_pip(name: str, content: str) -> set[str]:
    """Those of `pyproject.toml`, `setup.py` or `setup.cfg` that pip takes as they are."""
    readers = {"pyproject.toml": _in_lists, "setup.py": _in_setup_py, "setup.cfg": _in_setup_cfg}
    try:
        return _valid(readers[name](content.removeprefix("\ufeff")) if name in readers else ())
    except (*_UNREADABLE, configparser.Error):
        return set()


def for_poetry(content: str) -> dict[str, Any]:
    """Poetry's own tables in `pyproject.toml`, by group."""
    try:
        poetry = tomllib.loads(content.removeprefix("\ufeff")).get("tool", {}).get("poetry", {})
        tables = {key: poetry.get(key) for key in ("dependencies", "dev-dependencies")}
        tables |= {f"group.{k}": v.get("dependencies") for k, v in poetry.get("group", {}).items()}
        return {key: table for key, table in tables.items() if table}
    except _UNREADABLE:
        return {}


def poetry_options(before: str, now: str) -> list[str]:
    """What `poetry install` needs to be told in order to install the additions to the manifest."""
    old, new = _by_poetry_option(before), _by_poetry_option(now)
    added = {each for option in new for each in new[option] - old.get(option, set())}
    # Only the first that has each, since extras such as `cpu` and `gpu` may exclude each other.
    return sorted({next(option for option in new if each in new[option]) for each in added} - {""})


def pins(path: str, content: str) -> set[str]:
    """The versions that a constraints file or a lock file asks for."""
    if not is_lock(path):
        return in_lines(content)
    try:
        packages = tomllib.loads(content).get("package", [])
        plain = [each for each in packages if each.keys().isdisjoint(_NOT_FROM_AN_INDEX)]
        versions = {(each["name"], each["version"]) for each in plain if "version" in each}
        counts = Counter(name for name, _ in versions)  # several, where the platform decides
        return _valid(f"{name}=={version}" for name, version in versions if counts[name] == 1)
    except (*_UNREADABLE, KeyError):
        return set()


def mentioned(path: str, content: str) -> str:
    """The parts of a file that name requirements, for any tool: no description, no settings."""
    name, text = PurePath(path).name, content.removeprefix("\ufeff")
    try:
        if name == "pyproject.toml":
            return "\n".join(_in_toml(tomllib.loads(text), is_inside=False))
    except _UNREADABLE:
        return text
    if name == "setup.cfg":
        return "\n".join(for_pip(name, text))
    if name == "setup.py":  # it may compute them, so every string counts that could be one
        return "\n".join(_valid(_QUOTED.findall(text)) | for_pip(name, text))
    return text


def in_lines(text: str) -> set[str]:
    """The lines of a requirements file that are not options, without their hashes."""
    lines = text.removeprefix("\ufeff").splitlines()
    return _valid(re.split(r"\s(?:\\$|--)", line)[0] for line in lines)


def normalised(text: str) -> str:
    """With packages' names spelled as their `dist-info` directories have them."""
    return re.sub(r"[-_.]+", "_", text).lower()


def name_in(requirement: str) -> str:
    return normalised(re.split(r"[^\w.-]", requirement)[0])


def records(sites: Iterable[Path]) -> list[Path]:
    """The metadata of each installed package."""
    return [
        each for site in sites for kind in ("dist", "egg") for each in site.glob(f"*.{kind}-info")
    ]


def name_of_record(record: Path) -> str:
    return normalised(record.stem.partition("-")[0])


def without_comments(text: str) -> str:
    return _COMMENT.sub("", text)


def included(top: Path, manifests: Iterable[str]) -> tuple[set[str], set[str]]:
    """The files that requirements files read with `-r`, and those that they read with `-c`."""
    found: dict[str, set[str]] = {"r": set(), "c": set()}
    pending = [(path, "r") for path in manifests if path.endswith(".txt")]
    while pending:
        path, kind = pending.pop()
        for *options, target in _INCLUDE.findall(read_text(top, path)):
            file = os.path.normpath(os.path.join(os.path.dirname(path), target))
            option = "c" if "c" in (kind, *options) else "r"
            if file not in found[option] and not file.startswith(("/", "../")):
                found[option].add(file)
                pending.append((file, option))
    return found["r"], found["c"]


def _valid(entries: Iterable[object]) -> set[str]:
    lines = (line for each in entries if isinstance(each, str) for line in each.splitlines())
    return set(filter(_REQUIREMENT.fullmatch, (without_comments(each).strip() for each in lines)))


def _in_lists(text: str) -> list[object]:
    document = tomllib.loads(text)
    project, tools = document.get("project", {}), document.get("tool", {})
    lists = [
        project.get("dependencies", []),
        *project.get("optional-dependencies", {}).values(),
        *document.get("dependency-groups", {}).values(),
        tools.get("uv", {}).get("dev-dependencies", []),
        *tools.get("pdm", {}).get("dev-dependencies", {}).values(),
    ]
    return [entry for entries in lists for entry in entries]


def _by_poetry_option(content: str) -> dict[str, set[str]]:
    try:
        document = tomllib.loads(content.removeprefix("\ufeff"))
        project, poetry = document.get("project", {}), document.get("tool", {}).get("poetry", {})
        extras = project.get("optional-dependencies", {}) | poetry.get("extras", {})
        lists = {"": project.get("dependencies", [])}
        for name, group in poetry.get("group", {}).items():
            entries = group.get("dependencies") or document.get("dependency-groups", {}).get(name)
            lists |= {f"--with={name}": entries or []} if group.get("optional") else {}
        lists |= {f"--extras={name}": entries for name, entries in extras.items()}
        return {option: _valid(entries) for option, entries in lists.items()}
    except _UNREADABLE:
        return {}


def _in_toml(table: dict[str, Any], is_inside: bool) -> Iterator[str]:
    for key, value in table.items():
        is_wanted = is_inside or bool(_KEY_OF_REQUIREMENTS.search(key))
        if isinstance(value, list) and is_wanted:
            yield from (each for each in value if isinstance(each, str))
        if is_inside and not (isinstance(value, list) and all(isinstance(e, str) for e in value)):
            # Poetry's key is a package. The key of a list of strings is only an extra or a group.
            yield f"{key}{value.get('extras', '') if isinstance(value, dict) else ''}"
        elif isinstance(value, dict):
            yield from _in_toml(value, is_wanted)


def _in_setup_cfg(text: str) -> list[object]:
    settings = configparser.RawConfigParser(strict=False)
    settings.read_string(text)
    extras = dict(settings).get("options.extras_require", dict[str, str]())
    return [settings.get("options", "install_requires", fallback=""), *extras.values()]


def _in_setup_py(text: str) -> Iterator[object]:
    """The lists that `setup` is given, also by way of variables. The file is never run."""
    nodes = list(ast.walk(ast.parse(text)))
    assigned: dict[str, list[ast.AST]] = {}
    for node in nodes:
        if isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign) and node.value:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            assigned.setdefault(ast.unparse(target).partition("[")[0], []).append(node.value)
    pending: list[ast.AST] = [
        each.value
        for each in nodes
        if isinstance(each, ast.keyword) and each.arg in _SETUP_KEYWORDS
    ]
    while pending:
        match pending.pop():
            case ast.Constant(value):
                yield value
            case ast.Name(name):
                pending += assigned.pop(name, [])
            case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts) | ast.Dict(_, parts):
                pending += parts
            case ast.BinOp(left, ast.Add(), right):
                pending += (left, right)
            case ast.Starred(inner):
                pending.append(inner)
