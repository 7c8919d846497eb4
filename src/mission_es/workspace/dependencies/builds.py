"""Build output that a project can't run without: extension modules, CMake's and Maven's.

Compiled code is given to a copy only while its sources are the same, and is otherwise built again.
"""

import os
import re
import shlex
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePath
from xml.etree import ElementTree

from mission_es.workspace.dependencies.manifests import pip_install
from mission_es.workspace.files import read_text

CMAKE_CACHE = "CMakeCache.txt"
_SOURCE = re.compile(
    r"\.([ch](pp|xx|\+\+)?|cc|hh|inc|inl|mm?|cuh?|s|asm|pyx|px[di]|i|rs|go|zig|f\d*|pyf|yy?|ll?)(\.in)?$",
    re.IGNORECASE,
)
_RECIPE = re.compile(
    r"(^|/)(setup\.py|[^/]*build[^/]*\.py|Cargo\.\w+|CMakeLists\.txt|meson\.build|binding\.gyp"
    r"|extconf\.rb|(GNUm|M)akefile(\.\w+)?|configure\.ac)$|\.(cmake|mk)$"
)
_BUILD_TOOLS = (
    "setuptools",
    "maturin",
    "scikit-build",
    "meson-python",
    "cython",
    "setuptools-rust",
)
_BUILDS = re.compile(r"--build\b(?!-)|\b(make|ninja)\b")
_SOME_MODULES = re.compile(r"\bcd |\s(-f|--file)\b|\s(-pl|--projects)\b(?!.*\s-(am|-also-make)\b)")
_CONFIGURES = re.compile(r"\bcmake\b(?![^;&|]*(--build|--install|-E)\b)")


def is_extension(file: Path) -> bool:
    """One that was compiled from a Python module of its name would be imported in its place."""
    module = file.with_name(f"{file.name.partition('.')[0]}.py")
    return file.suffix in (".so", ".dylib", ".node", ".bundle") and not module.exists()


def is_input(path: str) -> bool:
    return bool(_SOURCE.search(path) or _RECIPE.search(path))


def settings_in(pyproject: str) -> object:
    """What it says of building, so that its other edits need no build."""
    try:
        document = tomllib.loads(pyproject)
        return [document.get("build-system"), *map(document.get("tool", {}).get, _BUILD_TOOLS)]
    except (ValueError, AttributeError, RecursionError):
        return None


def is_up_to_date(project: Path, extension: Path, tracked: Iterable[str]) -> bool:
    """Whether the owner built it after the last change to its sources, as `make` would judge."""
    sources = [project / path for path in tracked if _SOURCE.search(path)]
    name = extension.name.partition(".")[0].lstrip("_")
    own = [each for each in sources if each.stem.lstrip("_") == name]
    built = extension.stat().st_mtime
    return all(each.stat().st_mtime <= built for each in own or sources if each.exists())


def extension_command(project: Path, extension: str, python: str) -> str | None:
    """What builds a Python module in place again. It runs at the project's top."""
    if not re.search(r"(^|/)(?!lib)[^/]+\.so$|\.(cpython|abi3|pypy)[^/]*\.so$", extension):
        return None
    command = pip_install(python, "--no-deps -e .")
    for root in PurePath(extension).parents:
        if (project / root / "setup.py").is_file():
            # That needs no package index, but the environment may lack what setup.py imports.
            setup = f"{shlex.quote(python)} setup.py -q"
            command = (
                f"if {setup} --version >/dev/null 2>&1; then {setup} build_ext --inplace; "
                f"else {command}; fi"
            )
        elif not (project / root / "pyproject.toml").is_file():
            continue
        return f"cd {shlex.quote(f'./{root}')} && {command}"
    return None


def maven_command(project: Path, check: str, is_at_top: bool, home: Path) -> str | None:
    """A check of some modules takes the others from ~/.m2, where the owner has installed theirs."""
    program = re.search(r"\bmvnw?\b", check)
    if not program or (is_at_top and not _SOME_MODULES.search(check)):
        return None
    with suppress(ElementTree.ParseError, ValueError):
        pom = ElementTree.fromstring(os.fsencode(read_text(project, "pom.xml")))
        group = pom.findtext("{*}groupId") or pom.findtext("{*}parent/{*}groupId") or ""
        installed = Path(
            home, ".m2/repository", *group.split("."), pom.findtext("{*}artifactId", "?")
        )
        if pom.find("{*}modules") is not None and installed.is_dir():
            install = f"{'./mvnw' if program[0] == 'mvnw' else 'mvn'} -q install -DskipTests"
            return f"{{ {install} --offline || {install}; }}"
    return None


def cmake_command(directory: str, check: str) -> str | None:
    """What the check needs done in a build directory that has only its cache. None: nothing."""
    name = re.escape(os.path.basename(directory))
    if _CONFIGURES.search(check) or not re.search(rf"(?<![\w.-]){name}(?![\w.-])|--preset", check):
        return None
    place = shlex.quote(f"./{directory}")
    return f"cmake {place}" + ("" if _BUILDS.search(check) else f" && cmake --build {place}")
