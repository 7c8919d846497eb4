"""A Python package's console scripts and plug-ins, as its manifests declare them.

Even an editable install writes these once. Installing again would need a package index.
"""

import ast
import configparser
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from mission_es.workspace.dependencies.python import Distribution
from mission_es.workspace.files import read_text

MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
_FILE = "entry_points.txt"
_SCRIPTS = {"scripts": "console_scripts", "gui-scripts": "gui_scripts"}
_TARGET = re.compile(r"\s*([\w.]+)\s*:\s*((\w+)[\w.]*)")
_ERRORS = (ValueError, TypeError, AttributeError, SyntaxError, RecursionError, configparser.Error)

EntryPoints = dict[tuple[str, str], str]
"""The target of each, by its group and name."""


def updated(own: Distribution, project: Path, copy: Path) -> Iterator[tuple[Path, str | None]]:
    """The installed files that the copy's manifests call for. None: the file must go."""
    before, now = _declared(project, own.root), _declared(copy, own.root)
    if now is None:
        return
    gone = (before or {}).keys() - now.keys()
    installed = _flat(_sections(read_text(own.metadata, _FILE)))
    groups: dict[str, str] = {}
    for (group, name), target in (installed | now).items():
        if (group, name) not in gone:
            groups[group] = groups.get(group, f"[{group}]\n") + f"{name} = {target}\n"
    yield own.metadata / _FILE, "\n".join(groups.values())
    for group, name in (*gone, *now):
        if own.programs and group in _SCRIPTS.values() and re.fullmatch(r"\w[\w.+-]*", name):
            yield own.programs / name, _script(now.get((group, name), ""))


def _script(target: str) -> str | None:
    if not (found := _TARGET.match(target)):
        return None
    return (
        f"#!python\nimport sys\nfrom {found[1]} import {found[3]}\n"
        f"if __name__ == '__main__':\n    sys.exit({found[2]}())\n"
    )


def _declared(top: Path, root: str) -> EntryPoints | None:
    """None if only running `setup.py` would tell."""
    toml, settings, code = (read_text(top, os.path.join(root, name)) for name in MANIFESTS)
    found: EntryPoints = {}
    with suppress(*_ERRORS):
        found |= _flat(_sections(settings).get("options.entry_points", {}))
    try:
        for node in ast.walk(ast.parse(os.fsencode(code))):
            if isinstance(node, ast.keyword) and node.arg == "entry_points":
                given = ast.literal_eval(node.value)
                found |= _flat(_sections(given) if isinstance(given, str) else given)
    except _ERRORS:
        return None
    with suppress(*_ERRORS):
        document = tomllib.loads(toml.removeprefix("\ufeff"))
        for table in (document.get("tool", {}).get("poetry", {}), document.get("project", {})):
            found |= _flat(table.get("entry-points") or table.get("plugins", {}))
            found |= _flat({group: table.get(key, {}) for key, group in _SCRIPTS.items()})
    return found


def _sections(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.RawConfigParser(delimiters="=", strict=False)
    parser.optionxform = str  # type: ignore[assignment,method-assign]
    with suppress(configparser.Error):
        parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections()}


def _flat(groups: Mapping[str, Any]) -> EntryPoints:
    """A group is a table, or else lines like `name = target`, in a list or in one text."""
    found: EntryPoints = {}
    for group, entries in groups.items():
        if not isinstance(entries, dict):
            lines = entries.splitlines() if isinstance(entries, str) else entries
            entries = dict(line.split("=", 1) for line in lines if "=" in line)
        found |= {(group, k.strip()): v.strip() for k, v in entries.items() if isinstance(v, str)}
    return found
