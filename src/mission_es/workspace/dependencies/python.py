"""Python environments: which are the owner's, and where they hold the project itself."""

import base64
import configparser
import csv
import hashlib
import json
import os
import re
import shutil
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePath
from typing import NamedTuple
from urllib.parse import unquote

from mission_es.domain.access import Host, host_of
from mission_es.workspace.dependencies.requirements import name_of_record, normalised
from mission_es.workspace.files import read_text
from mission_es.workspace.git import Git
from mission_es.workspace.trees import Change

_FILES_MATCHED = 5
_LINKED_PATH = re.compile(r"(?:^|(?<=: '))/[^'\n]+", re.MULTILINE)
"""A line of a .pth file, or a value in the table of setuptools' finder."""
_STORE_VARIABLES = ("POETRY_VIRTUALENVS_PATH", "WORKON_HOME")


class StaleInstall(NamedTuple):
    """The project itself, installed as a copy. Tests would import that and not the commit."""

    site: Path
    modules: list[str]
    """Its outermost packages and modules, as paths in `site`. A namespace's others are not here."""
    source: Path | None
    """The directory of the project that has the same modules, if one has."""


class Distribution(NamedTuple):
    """One of the project's packages, as it is installed."""

    metadata: Path
    root: str
    """The directory of its manifest, from the project's top."""
    programs: Path | None
    """Where its scripts are."""
    origin: Path | None
    """The directory that it leads to, if it is editable."""


def active_environments(
    project: Path, packages: list[Path], variables: Mapping[str, str]
) -> list[Path]:
    """Those that a shell or a package manager would use for the packages, wherever they lie."""
    names = ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "CONDA_PREFIX")
    places = [project / variables[name] for name in names if variables.get(name)]
    home = Path(variables.get("HOME") or Path.home())
    general = [variables.get("XDG_CACHE_HOME"), home / ".cache", home / "Library/Caches"]
    caches = [variables.get("POETRY_CACHE_DIR"), *(Path(c, "pypoetry") for c in general if c)]
    stores = [Path(variables[name]) for name in _STORE_VARIABLES if variables.get(name)]
    data = Path(variables.get("XDG_DATA_HOME") or home / ".local/share")
    stores += [Path(cache, "virtualenvs") for cache in (*caches, data) if cache]
    known = [each for store in stores for each in store.glob("*")]
    for top in (data, home / "Library/Application Support"):
        known += (*top.glob("pdm/venvs/*"), *top.glob("hatch/env/virtual/*/*/*"))
    # Poetry, Hatch and PDM name one after a hash of the package's path. Pipenv writes that into it.
    for path in map(os.fsencode, dict.fromkeys([*packages, project]) if known else ()):
        for algorithm in ("sha256", "md5"):
            digest = hashlib.new(algorithm, path, usedforsecurity=False).digest()
            name = base64.urlsafe_b64encode(digest).decode()[:8]
            places += (e for e in known if f"-{name}-" in e.name or name == e.parent.name)
        places += (e for e in known if os.fsencode(read_text(e, ".project").strip()) == path)
    # Last, since new packages are installed into the first.
    programs = (shutil.which(name, path=variables.get("PATH")) for name in ("python", "python3"))
    if interpreter := next(filter(None, programs), None):
        places.append(Path(interpreter).parent.parent)
    resolved = dict.fromkeys(place.resolve() for place in places if is_environment(place))
    return [place for place in resolved if not project.is_relative_to(place)]


def is_environment(place: Path) -> bool:
    return (place / "pyvenv.cfg").is_file() or (place / "conda-meta").is_dir()


def sites_of(environment: Path) -> list[Path]:
    return [
        site for site in environment.glob("lib/*/site-packages") if not site.parent.is_symlink()
    ]


def uv_indexes(roots: list[Path], variables: Mapping[str, str]) -> list[Host] | None:
    """Where uv gets the project's packages. None unless uv manages the project."""
    locks = [root / "uv.lock" for root in roots if (root / "uv.lock").is_file()]
    texts = (lock.read_text("utf-8", "replace") for lock in locks)
    urls = {url for text in texts for url in re.findall(r'registry = "(http[^"]+)"', text)}
    urls |= {variables.get(name, "") for name in ("UV_DEFAULT_INDEX", "UV_INDEX_URL")}
    return list(filter(None, map(host_of, urls))) if locks else None


def own_distributions(
    project: Path, packages: list[Path], sites: list[Path], directories: list[Path]
) -> list[Distribution]:
    """`packages` have Python manifests. Among the `directories` may be setuptools' records."""
    roots = {_project_name(each): each for each in reversed(packages)}
    records = [(each, site) for site in sites for each in site.glob("*.dist-info")]
    for each in (each for each in directories if each.suffix == ".egg-info"):
        linking = (site for site in sites if any(site.glob("*.egg-link")))
        records.append((each, next(linking, project)))
    found = []
    for metadata, site in records:
        origin, is_editable = _origin(metadata)
        root = roots.get(name_of_record(metadata))
        if origin and origin.is_relative_to(project) and (origin in packages or not root):
            root = origin
        if root and root.is_dir():
            programs = site.parents[2] / "bin" if site.name.endswith("-packages") else None
            inside = str(root.relative_to(project))
            found.append(Distribution(metadata, inside, programs, origin if is_editable else None))
    return found


def stale_installs(git: Git, own: list[Distribution]) -> list[StaleInstall]:
    copies = (each.metadata for each in own if not each.origin)
    return [_stale_install(git, each) for each in copies if recorded(each)]


def recorded(metadata: Path) -> list[str]:
    """The files that were installed, from `site-packages`."""
    return [row[0] for row in csv.reader(read_text(metadata, "RECORD").splitlines()) if row]


def moved_sources(root: str, changes: list[Change]) -> set[PurePath]:
    """Where the packages are after a move or a rename, which an editable install misses."""
    places = (PurePath(root), PurePath(root, "src"))
    packages = [
        (each, package.parent)
        for each in changes
        if each.path.endswith("/__init__.py")
        if (package := PurePath(each.path).parent).parent in places
        and not package.name.startswith("test")
    ]
    is_moved = any(not each.new for each, _ in packages)
    return {place for each, place in packages if is_moved and not each.old}


def linked_places(site: Path) -> Iterator[Path]:
    """The directories that editable installs lead to."""
    for file in (*site.glob("*.pth"), *site.glob("__editable__*finder.py")):
        text = os.fsdecode(file.read_bytes()) if file.is_file() else ""
        yield from filter(Path.is_dir, map(Path, _LINKED_PATH.findall(text)))


def packages_at(place: Path) -> list[Path]:
    """What is imported from another project's directory, and no more of it."""
    if (place / "__init__.py").exists() or place.name == "src":
        return [place]
    packages = (*place.glob("*/__init__.py"), *place.glob("*/*/__init__.py"))  # or a namespace's
    return [*(each.parent for each in packages), *place.glob("*.py"), *place.glob("*.so")]


def searched(variables: Mapping[str, str]) -> Iterator[Path]:
    """What can be imported by way of PYTHONPATH."""
    home = Path(variables.get("HOME") or Path.home())
    for place in map(Path, variables.get("PYTHONPATH", "").split(os.pathsep)):
        if place.is_absolute() and not home.is_relative_to(place.resolve()):
            yield from [place] if place.is_file() else packages_at(place)


def _origin(metadata: Path) -> tuple[Path | None, bool]:
    """The directory that it was installed from, and whether it is editable."""
    with suppress(OSError, ValueError, KeyError):
        origin = json.loads((metadata / "direct_url.json").read_bytes())
        place = Path(unquote(origin["url"].removeprefix("file://"))).resolve()
        return place, bool(origin["dir_info"].get("editable"))
    return None, False


def _stale_install(git: Git, metadata: Path) -> StaleInstall:
    code = [PurePath(path) for path in recorded(metadata) if re.fullmatch(r"\w.*\.py", path)]
    code = [path for path in code if ".." not in path.parts and "__editable__" not in path.name]
    packages = {path.parent for path in code if path.name == "__init__.py"}
    outermost = (next((each for each in reversed(p.parents) if each in packages), p) for p in code)
    modules, source = sorted(set(map(str, outermost)) - {"."}), None
    for path in sorted(map(str, code), key=len)[:_FILES_MATCHED]:
        if tracked := git.paths("ls-files", "--", f":(glob)**/{path}"):
            source = Path(git.directory, min(tracked, key=len).removesuffix(path))
            break
    return StaleInstall(metadata.parent, modules, source)


def _project_name(root: Path) -> str | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        declared = tomllib.loads((root / "pyproject.toml").read_text("utf-8-sig"))
        return normalised((declared.get("project") or declared["tool"]["poetry"])["name"])
    with suppress(OSError, ValueError, configparser.Error):
        settings = configparser.RawConfigParser()
        settings.read_string((root / "setup.cfg").read_text("utf-8-sig"))
        return normalised(settings.get("metadata", "name"))
    return normalised(root.name) if (root / "setup.py").is_file() else None
