"""Python environments: which are the owner's, and where they hold an old copy of the project."""

import base64
import configparser
import csv
import hashlib
import json
import os
import re
import shutil
import subprocess
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePath
from typing import NamedTuple
from urllib.parse import unquote

from mission_es.domain.access import Host, host_of
from mission_es.workspace.git import Git

_FILES_MATCHED = 5
_LINKED_PATH = re.compile(r"(?:^|(?<=: '))/[^'\n]+", re.MULTILINE)
"""A line of a .pth file, or a value in the table of setuptools' finder."""
_ASK_LIMIT_S = 20
_PRINT_SITES = "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep='\\0')"


class StaleInstall(NamedTuple):
    """The project itself, installed as a copy. Tests would import that and not the commit."""

    site: Path
    modules: list[str]
    """Its outermost packages and modules, as paths in `site`. A namespace's others are not here."""
    source: Path | None
    """The directory of the project that has the same modules, if one has."""


def active_environments(project: Path, variables: Mapping[str, str]) -> list[Path]:
    """Those that a shell or a package manager would use in the project, wherever they lie."""
    names = ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "CONDA_PREFIX")
    places = [project / variables[name] for name in names if variables.get(name)]
    if interpreter := on_path(variables):
        places.append(Path(interpreter).parent.parent)
    home = Path(variables.get("HOME") or Path.home())
    # Poetry and Pipenv name their environment after a hash of the project's path.
    digest = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(project)).digest()).decode()[:8]
    for cache in (".cache", "Library/Caches"):
        places += (home / cache / "pypoetry/virtualenvs").glob(f"*-{digest}-py*")
    for marker in (home / ".local/share/virtualenvs").glob("*/.project"):
        places += [marker.parent] * (marker.read_bytes().strip() == os.fsencode(project))
    resolved = dict.fromkeys(place.resolve() for place in places if is_environment(place))
    return [place for place in resolved if not project.is_relative_to(place)]


def is_environment(place: Path) -> bool:
    return (place / "pyvenv.cfg").is_file() or (place / "conda-meta").is_dir()


def on_path(variables: Mapping[str, str]) -> str | None:
    path = variables.get("PATH")
    return shutil.which("python", path=path) or shutil.which("python3", path=path)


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


def stale_installs(
    git: Git, roots: list[Path], environments: list[Path], variables: Mapping[str, str]
) -> list[StaleInstall]:
    """`roots` have Python manifests. It looks in the `environments`, or else on the PATH."""
    project, names = Path(git.directory), set(map(_project_name, roots))
    sites = [site for environment in environments for site in sites_of(environment)]
    return [
        _stale_install(git, metadata)
        for site in sites or (_sites_on_path(project, variables) if roots else ())
        for metadata in site.glob("*.dist-info")
        if (metadata / "RECORD").is_file() and _is_a_copy(metadata, project, names)
    ]


def linked_sources(project: Path, environments: list[Path]) -> Iterator[Path]:
    """The packages of other projects that are installed as editable, and no more of those."""
    for site in (site for environment in environments for site in sites_of(environment)):
        for file in (*site.glob("*.pth"), *site.glob("__editable__*finder.py")):
            text = os.fsdecode(file.read_bytes())
            for place in map(Path, _LINKED_PATH.findall(text)):
                if place.is_dir() and not place.resolve().is_relative_to(project):
                    is_package = (place / "__init__.py").exists() or place.name == "src"
                    packages = (each.parent for each in place.glob("*/__init__.py"))
                    yield from [place] if is_package else (*packages, *place.glob("*.py"))


def _is_a_copy(metadata: Path, project: Path, names: set[str | None]) -> bool:
    with suppress(OSError, ValueError, KeyError):
        origin = json.loads((metadata / "direct_url.json").read_bytes())
        if origin["dir_info"].get("editable"):
            return False
        if Path(unquote(origin["url"].removeprefix("file://"))).resolve().is_relative_to(project):
            return True
    return _normalised(metadata.name.partition("-")[0]) in names


def _stale_install(git: Git, metadata: Path) -> StaleInstall:
    rows = csv.reader((metadata / "RECORD").read_text("utf-8").splitlines())
    code = [PurePath(row[0]) for row in rows if row and re.fullmatch(r"\w.*\.py", row[0])]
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
        return _normalised((declared.get("project") or declared["tool"]["poetry"])["name"])
    with suppress(OSError, ValueError, configparser.Error):
        settings = configparser.RawConfigParser()
        settings.read_string((root / "setup.cfg").read_text("utf-8-sig"))
        return _normalised(settings.get("metadata", "name"))
    return _normalised(root.name) if (root / "setup.py").is_file() else None


def _normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def _sites_on_path(project: Path, variables: Mapping[str, str]) -> list[Path]:
    """Asked in the project, since a version manager chooses the interpreter by the directory."""
    with suppress(OSError, subprocess.SubprocessError):
        command = [on_path(variables) or "python3", "-I", "-S", "-c", _PRINT_SITES]
        printed = subprocess.check_output(
            command, cwd=project, env=variables, stdin=subprocess.DEVNULL, timeout=_ASK_LIMIT_S
        )
        return [Path(os.fsdecode(site)) for site in printed.rstrip(b"\n").split(b"\0")]
    return []
