"""Files of the project that a package manager has copied among the dependencies.

A check would run those, which are the owner's, in place of the commit's.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath

from mission_es.workspace import files
from mission_es.workspace.dependencies import python
from mission_es.workspace.git import Git

_REPLACED_MODULE = re.compile(r"^# (\S+)(?: \S+)? => (\.\S*)$", re.MULTILINE)


@dataclass(frozen=True)
class InstalledCopy:
    source: str
    """A directory or a file, from the project's top."""
    place: Path
    outdated: frozenset[str]
    """The project's files that differ there already, in the owner's checkout."""
    built: tuple[str, ...] = ()
    """What else is there, from `place`. It was made from the owner's source."""


def find(git: Git, directories: list[Path], manifests: list[str]) -> list[InstalledCopy]:
    project = Path(git.directory)
    packages = [project / each for each in manifests if PurePath(each).name == "package.json"]
    pairs = [*_in_node_modules(packages, directories), *_in_vendor(directories)]
    return [
        _compared(git, str(source.relative_to(project)), place)
        for source, place in {(source.resolve(), place.resolve()) for source, place in pairs}
        if source.is_relative_to(project) and source.is_dir() and place.is_dir()
        if any(map(place.is_relative_to, directories))
        and not any(map(source.is_relative_to, directories))
    ]


def scripts(git: Git, distribution: python.Distribution) -> Iterator[InstalledCopy]:
    """The scripts and data files that a Python package puts outside `site-packages`."""
    project, root = Path(git.directory), distribution.root
    for row in python.recorded(distribution.metadata):
        place = Path(os.path.normpath(distribution.metadata.parent / row))
        if not (row.startswith("..") and place.is_file()) or place.suffix == ".pyc":
            continue
        body = files.read_text(place.parent, place.name).partition("\n")[2]
        name = re.sub(r"([*?[\\])", r"\\\1", place.name)
        found = git.at(project / root).paths("ls-files", "--", f":(glob)**/{name}")
        namesakes = sorted((os.path.normpath(f"{root}/{each}") for each in found), key=len)
        same = [
            each
            for each in namesakes
            if body and body.endswith(files.read_text(project, each).partition("\n")[2] or "\0")
        ]
        # An entry point's script is made by the installer, whatever else has its name.
        is_made = "sys.exit(" in body and "sys.argv[0]" in body
        if same or (len(namesakes) == 1 and not is_made):
            source = (same or namesakes)[0]
            yield InstalledCopy(source, place, frozenset([] if same else [source]))


def _in_node_modules(packages: list[Path], directories: list[Path]) -> Iterator[tuple[Path, Path]]:
    """`file:` dependencies, and the workspace members that pnpm has injected."""
    by_path: dict[str, Path] = {}
    members: dict[str, Path] = {}
    for package in packages:
        with suppress(OSError, ValueError, AttributeError):
            fields = json.loads(package.read_bytes())
            members[str(fields.get("name"))] = package.parent
            for kind in ("dependencies", "devDependencies", "optionalDependencies"):
                for name, wanted in fields.get(kind, {}).items():
                    if wanted.startswith(("file:", "./", "../")):
                        by_path[name] = package.parent / wanted.removeprefix("file:")
    sources = members | by_path
    for modules in (each for each in directories if each.name == "node_modules"):
        yield from ((source, modules / name) for name, source in by_path.items())
        for store in (*modules.glob(".pnpm/*file+*"), *modules.glob(".bun/*file+*")):
            for name, source in sources.items():
                if files.is_directory(place := store / "node_modules" / name):
                    yield source, place


def _in_vendor(directories: list[Path]) -> Iterator[tuple[Path, Path]]:
    """Go's replaced modules, and Composer's path repositories."""
    for vendor in (each for each in directories if each.name == "vendor"):
        for module, path in _REPLACED_MODULE.findall(files.read_text(vendor, "modules.txt")):
            yield vendor.parent / path, vendor / module
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            for each in json.loads(files.read_text(vendor, "composer/installed.json"))["packages"]:
                if (origin := each.get("dist") or {}).get("type") == "path":
                    yield vendor.parent / origin["url"], vendor / each["name"]


def _compared(git: Git, source: str, place: Path) -> InstalledCopy:
    top = Path(git.directory, source)
    tracked = set(git.at(top).paths("ls-files"))
    installed = {each for each in files.walk(place) if "node_modules" not in each.split("/")}
    differing = {
        each
        for each in tracked & installed
        if files.read_text(top, each) != files.read_text(place, each)
    }
    # A package leaves some files out on purpose, so those count only in a copy that is old.
    outdated = differing | (tracked - installed) if differing else ()
    paths = frozenset(os.path.normpath(f"{source}/{each}") for each in outdated)
    return InstalledCopy(source, place, paths, tuple(installed - tracked))
