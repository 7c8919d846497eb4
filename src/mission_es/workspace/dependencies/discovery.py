"""Which of the things that git ignores in the owner's checkout a private copy gets.

Dependencies, generated code, extension modules and agents' instructions go in. All else stays out
unless `.worktreeinclude` names it: it may be a secret, or old build output that would stand in for
the commit's code.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import translate
from pathlib import Path, PurePath

from mission_es.workspace import ignored, trees
from mission_es.workspace.dependencies import builds
from mission_es.workspace.dependencies.origins import HEADER_BYTES, stem
from mission_es.workspace.git import Git, GitError
from mission_es.workspace.globs import any_of
from mission_es.workspace.ignored import SOURCE_CODE
from mission_es.workspace.secret_patterns import is_secret_name, is_source_of_secrets

INCLUDE_FILE = ".worktreeinclude"
MAX_GENERATED_BYTES = 8 * 1024**2
MAX_GENERATED_FILES = 20_000
MAX_DEPTH = 3
"""How far to look for dependencies and generated code within another ignored directory."""


_BY_PRODUCTS = any_of(
    "_version.* version.py version.[cht] version.[jt]s __version__.py _*_version.py VERSION "
    "*-env.d.ts .pnp.* *.lock *-lock.json *-lock.yaml go.sum Makefile Makefile.in configure "
    "config.status .python-version .node-version .nvmrc .tool-versions"
)
"""Installing or configuring a project makes these, and no generator of its own."""
_GENERATOR_OUTPUT = any_of("*_pb2*.py* *.pb.* *_pb.* *[._-]generated.* *.gen.* *.g.dart")
_GENERATED_FILES = re.compile(f"{_BY_PRODUCTS.pattern}|{_GENERATOR_OUTPUT.pattern}", re.IGNORECASE)
_CODE_AND_DATA = re.compile(f"{SOURCE_CODE.pattern}|{translate('*.json')}", re.IGNORECASE)
_ANY = any_of("*")
_INSTRUCTIONS = any_of(
    "AGENTS*.md CLAUDE*.md GEMINI.md QWEN.md .cursorrules .mcp.json opencode.json opencode.jsonc "
    ".claude .agents .codex .cursor .gemini .opencode .qwen"
)
_GENERATED_DIRECTORIES = any_of("*generated* gen _gen *[-_]gen codegen proto protos pb *_pb")
GENERATED_HEADER = re.compile("generated|do not edit", re.IGNORECASE)
_COMPILED_FROM = re.compile(r"\.(d\.m?ts|[mc]?js|css)$")
_COMPILED_SOURCES = (".ts", ".tsx", ".mts", ".cts", ".coffee", ".res", ".scss", ".less")
_RUN_BY_NODE = ("package.json", ".js", ".mjs", ".cjs", ".ts")
_BESIDE_SETTINGS = (".bundle", ".terraform")
"""Dependency directories whose own top has settings, which may hold logins."""


@dataclass
class OwnerFiles:
    project: Path
    directories: list[Path] = field(default_factory=list)
    """Shown copy-on-write. An active environment may lie outside the project."""
    files: list[str] = field(default_factory=list)
    """Copied. They are relative to the project."""
    generated: dict[str, list[str]] = field(default_factory=dict)
    """The `files` that may go stale, by the outermost ignored path that holds them."""
    extensions: list[str] = field(default_factory=list)
    """Compiled modules, which were built in place."""
    cmake_builds: list[str] = field(default_factory=list)
    """The directories that CMake has configured."""
    left_out: list[str] = field(default_factory=list)
    """The outermost paths that a copy gets nothing of, other than caches."""
    tracked: list[str] = field(default_factory=list)


def discover(git: Git, environments: list[Path]) -> OwnerFiles:
    """`git` runs at the top of the owner's checkout."""
    project = Path(git.directory)
    found = OwnerFiles(project)
    # A project may have forgotten to ignore these.
    installed = [each.name for each in project.iterdir() if ignored.is_installed(each)]
    installed = [name for name in installed if not git("ls-files", "--", f":(literal){name}")]
    tracked, excluded, included = _listed(git, [])
    found.tracked = tracked
    for path in _outermost([*excluded, *installed]):
        count = len(found.files)
        _consider(found, path, None, MAX_DEPTH)
        found.generated[path] = found.files[count:]
    _drop_compiled_scripts(found)
    for path in _outermost(included):
        if not any(map((project / path).is_relative_to, found.directories)):
            _take(found, path)
    _keep_generated(found, set(_outermost(included)))
    given = {*found.files, *(os.path.relpath(each, project) for each in found.directories)}
    partly = {*given, *(above for path in given for above in trees.directories_above(path))}
    absent = (path for path in found.left_out if given.isdisjoint(trees.directories_above(path)))
    lacking = {path for path in absent if path not in partly}
    found.extensions = [path for path in found.extensions if path in lacking]
    found.cmake_builds = [path for path in found.cmake_builds if path in lacking]
    found.left_out = list(_outermost(list(lacking)))
    if any(path.endswith(_RUN_BY_NODE) for path in tracked):
        above = (each / "node_modules" for each in project.parents)
        found.directories += [each.resolve() for each in above if each.is_dir()][:1]
    for environment in environments:
        if not any(map(environment.is_relative_to, found.directories)):
            found.directories.append(environment)
    unique = list(dict.fromkeys(found.directories))
    found.directories = [each for each in unique if not {*each.parents} & {*unique}]
    return found


def is_made_by_recipe(path: str) -> bool:
    return not _BY_PRODUCTS.match(os.path.basename(path))


def _listed(git: Git, patterns: list[str]) -> tuple[list[str], list[str], list[str]]:
    """The tracked, the ignored and the included paths, with those of submodules."""
    top, listing = Path(git.directory), ("ls-files", "--others", "--ignored", "--directory")
    if (top / INCLUDE_FILE).is_file():
        patterns = patterns + (top / INCLUDE_FILE).read_text("utf-8-sig", "replace").splitlines()
    patterns = [line.rstrip() for line in patterns if line.strip() and line[0] != "#"]
    entries = [line.partition("\t") for line in git.paths("ls-files", "--stage")]
    lists = (
        [path for _, _, path in entries],
        git.paths(*listing, "--exclude-standard"),
        git.paths(*listing, *(f"--exclude={each}" for each in patterns)) if patterns else [],
    )
    for header, _, path in entries:
        if header.startswith(trees.SUBMODULE) and (top / path / ".git").exists():
            below = (re.sub(rf"^(!?)/?{re.escape(path)}/", r"\1\0/", each) for each in patterns)
            inner = [
                each.replace("\0", "")
                for each in below
                if "\0" in each or "/" not in each.rstrip("/") or each.startswith("**/")
            ]
            with suppress(GitError):
                for paths, more in zip(lists, _listed(git.at(top / path), inner), strict=True):
                    paths += (f"{path}/{each}" for each in more)
    return lists


def _outermost(paths: list[str]) -> Iterator[str]:
    listed = {path.rstrip("/") for path in paths}
    return (path for path in sorted(listed) if listed.isdisjoint(map(str, PurePath(path).parents)))


def _consider(found: OwnerFiles, path: str, wanted: re.Pattern[str] | None, depth: int) -> None:
    """`wanted` are the further names that count, within generated code or instructions."""
    place = found.project / path
    kind = ignored.kind_of(path, place)
    if kind == "cache" and place.name != "target":
        return
    if not wanted:
        found.left_out.append(path)
    if os.path.exists(place / builds.CMAKE_CACHE):
        found.cmake_builds.append(path)
        return
    if kind == "build" and depth == MAX_DEPTH and place.is_file() and builds.is_extension(place):
        found.extensions.append(path)
    # Code is judged by its text, and so is a directory within generated code.
    is_code = SOURCE_CODE.match(place.name) or (wanted not in (None, _ANY) and place.is_dir())
    if kind in ("cache", "build") or (is_secret_name(place.name) and not is_code):
        return
    if not place.is_dir():
        if len(found.files) < MAX_GENERATED_FILES and _is_wanted(place, wanted):
            found.files.append(path)
    elif kind == "dependency" and place.name not in _BESIDE_SETTINGS:
        _take(found, path)
    elif depth and not (place.is_symlink() or (place / ".git").exists()):
        if _INSTRUCTIONS.match(place.name) or place.name == ".bundle":
            wanted = _ANY
        elif _GENERATED_DIRECTORIES.match(place.name):
            wanted = wanted or _CODE_AND_DATA
        elif (place.parent / "__init__.py").exists() and (place / "__init__.py").exists():
            wanted = wanted or SOURCE_CODE
        with suppress(OSError), os.scandir(place) as entries:
            for entry in entries:
                if wanted or entry.is_dir():
                    _consider(found, f"{path}/{entry.name}", wanted, depth - (wanted is None))


def _drop_compiled_scripts(found: OwnerFiles) -> None:
    """Such as `a.js` for `a.ts`."""
    by_stem: dict[str, list[str]] = {}
    for path in found.tracked if found.files else ():
        if path.endswith(_COMPILED_SOURCES):
            by_stem.setdefault(stem(path), []).append(path)
    for path in list(filter(_COMPILED_FROM.search, found.files)):
        is_near = (each.startswith(os.path.dirname(path)) for each in by_stem.get(stem(path), ()))
        if any(is_near) and not _GENERATED_FILES.match(PurePath(path).name):
            found.files.remove(path)


def _keep_generated(found: OwnerFiles, included: set[str]) -> None:
    """Not instructions, links to dependencies, or what the owner has asked for by name."""

    def is_generated(path: str) -> bool:
        parts = path.split("/")
        if any(map(_INSTRUCTIONS.match, parts)) or not set(parts).isdisjoint(_BESIDE_SETTINGS):
            return False
        is_included = not included.isdisjoint([path, *trees.directories_above(path)])
        return not (is_included or (found.project / path).is_dir())

    kept = set(filter(is_generated, found.files))
    groups = {name: [p for p in paths if p in kept] for name, paths in found.generated.items()}
    found.generated = {name: paths for name, paths in groups.items() if paths}


def _take(found: OwnerFiles, path: str) -> None:
    place = found.project / path
    if place.is_dir() and not found.project.is_relative_to(place.resolve()):
        found.directories.append(place.resolve())
    if place.is_symlink() or place.is_file():
        found.files.append(path)


def _is_wanted(file: Path, wanted: re.Pattern[str] | None) -> bool:
    """Code that somebody wrote and ignored is local settings, so a file must show what it is."""
    names = filter(None, (wanted, _GENERATED_FILES, _INSTRUCTIONS))
    is_named = any(each.match(file.name) for each in names)
    if not (is_named or SOURCE_CODE.match(file.name) or file.suffix in ("", ".mk")):
        return False
    try:
        if not file.is_file() or file.stat().st_size > MAX_GENERATED_BYTES:
            return False
        with file.open("rb") as opened:
            head = opened.read(HEADER_BYTES).decode("latin-1")
            if "\0" in head or not (is_named or GENERATED_HEADER.search(head)):
                return False
            return not is_source_of_secrets(file.name, head + opened.read().decode("latin-1"))
    except OSError:
        return False
