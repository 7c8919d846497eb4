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
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from mission_es.domain.access import Host, host_of

_ASK_LIMIT_S = 20
_PRINT_SITES = "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep='\\0')"


class StaleInstall(NamedTuple):
    """The project itself, installed as a copy. Tests would import that and not the commit."""

    site: Path
    modules: list[str]
    """Its top-level packages and modules, as named in `site`."""
    source: Path
    """The directory of the project that has the same modules."""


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
    project: Path, directory: Path, environments: list[Path], variables: Mapping[str, str]
) -> list[StaleInstall]:
    """In the `environments`, or else in the interpreter that is on the PATH."""
    roots = {root: name for root in (project, directory) if (name := _project_name(root))}
    if not roots:
        return []
    sites = [site for environment in environments for site in sites_of(environment)]
    return [
        install
        for site in sites or _sites_on_path(project, variables)
        for metadata in site.glob("*.dist-info")
        for install in _stale_install(metadata, project, roots)
    ]


def _stale_install(
    metadata: Path, project: Path, roots: Mapping[Path, str]
) -> Iterator[StaleInstall]:
    name = _normalised(metadata.name.partition("-")[0])
    root = next((root for root in roots if roots[root] == name), None)
    with suppress(OSError, ValueError, KeyError):
        origin = json.loads((metadata / "direct_url.json").read_bytes())
        if origin["dir_info"].get("editable"):
            return
        if origin["url"].startswith(f"{project.as_uri()}/") or origin["url"] == project.as_uri():
            root = Path(unquote(origin["url"].removeprefix("file://")))
    if root is None or not (metadata / "RECORD").is_file():
        return
    rows = csv.reader((metadata / "RECORD").read_text("utf-8").splitlines())
    tops = {row[0].partition("/")[0] for row in rows if row and row[0].endswith(".py")} - {".."}
    for source in (root / "src", root / "lib", root):
        if modules := sorted(top for top in tops if top and (source / top).exists()):
            yield StaleInstall(metadata.parent, modules, source)
            return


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
