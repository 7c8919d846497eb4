"""Which of the things that git ignores in the owner's checkout a private copy gets.

Dependencies, generated code and agents' instructions go in. All else stays out unless
`.worktreeinclude` names it: it may be a secret, or old build output that would stand in for the
commit's code.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import translate
from pathlib import Path, PurePath

from mission_es.workspace import ignored
from mission_es.workspace.dependencies import python
from mission_es.workspace.git import Git
from mission_es.workspace.secret_patterns import holds_secret, is_secret_name

INCLUDE_FILE = ".worktreeinclude"
MAX_GENERATED_BYTES = 8 * 1024**2
MAX_GENERATED_FILES = 20_000
MAX_DEPTH = 3
"""How far to look for dependencies and generated code within another ignored directory."""


def _names(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns.split())), re.IGNORECASE)


_CODE = _names(
    "*.py *.pyi *.js *.mjs *.cjs *.jsx *.ts *.tsx *.mts *.go *.rs *.c *.h *.cc *.cpp *.hpp *.inc "
    "*.java *.kt *.swift *.rb *.php *.dart *.cs *.ex *.erl *.lua *.graphql *.proto"
)
_GENERATED_FILES = _names(
    "_version.* version.py version.[cht] version.[jt]s __version__.py _*_version.py VERSION "
    "*_pb2*.py* *.pb.* *_pb.* *[._-]generated.* *.gen.* *.g.dart *-env.d.ts .pnp.* "
    "*.lock *-lock.json *-lock.yaml go.sum Makefile Makefile.in configure config.status "
    ".python-version .node-version .nvmrc .tool-versions"
)
_CODE_AND_DATA = re.compile(f"{_CODE.pattern}|{translate('*.json')}", re.IGNORECASE)
_ANY = _names("*")
_INSTRUCTIONS = _names(
    "AGENTS*.md CLAUDE*.md GEMINI.md QWEN.md .cursorrules .mcp.json opencode.json opencode.jsonc "
    ".claude .agents .codex .cursor .gemini .opencode .qwen"
)
_GENERATED_DIRECTORIES = _names("*generated* gen _gen *[-_]gen codegen proto protos pb *_pb")
_GENERATED_HEADER = re.compile(rb"generated|do not edit", re.IGNORECASE)
_HEADER_BYTES = 500
_GENERATOR_INPUTS = _names(
    "*.in *.am *.ac *.proto *.y *.yy *.l *.ll *.graphql *.tmpl *.j2 *.pyx *.thrift *.fbs *.g4"
)
_COMPILED_FROM = re.compile(r"\.(d\.m?ts|[mc]?js|css)$")
_COMPILED_SOURCES = (".ts", ".tsx", ".mts", ".cts", ".coffee", ".res", ".scss", ".less")
_BESIDE_SETTINGS = (".bundle", ".terraform")
"""Dependency directories whose own top has settings, which may hold logins."""


@dataclass
class OwnerFiles:
    project: Path
    directories: list[Path] = field(default_factory=list)
    """Shown copy-on-write. An active environment may lie outside the project."""
    files: list[str] = field(default_factory=list)
    """Copied. They are relative to the project."""
    made_from: dict[str, list[str]] = field(default_factory=dict)
    """For a generated file, the tracked files of its name, such as `a.proto` for `a_pb2.py`."""


def discover(git: Git, variables: Mapping[str, str]) -> OwnerFiles:
    """`git` runs at the top of the owner's checkout."""
    project = Path(git.directory)
    found, listing = OwnerFiles(project), ("ls-files", "--others", "--ignored", "--directory")
    # A project may have forgotten to ignore these.
    installed = [each.name for each in project.iterdir() if ignored.is_installed(each)]
    installed = [name for name in installed if not git("ls-files", "--", f":(literal){name}")]
    for path in _outermost([*git.paths(*listing, "--exclude-standard"), *installed]):
        _consider(found, path, None, MAX_DEPTH)
    _find_sources(found, git)
    if (project / INCLUDE_FILE).is_file():
        for path in _outermost(git.paths(*listing, f"--exclude-from={INCLUDE_FILE}")):
            if not any(map((project / path).is_relative_to, found.directories)):
                _take(found, path)
    for environment in python.active_environments(project, variables):
        if not any(map(environment.is_relative_to, found.directories)):
            found.directories.append(environment)
    unique = list(dict.fromkeys(found.directories))
    found.directories = [each for each in unique if not {*each.parents} & {*unique}]
    return found


def _outermost(paths: list[str]) -> Iterator[str]:
    listed = {path.rstrip("/") for path in paths}
    return (path for path in sorted(listed) if listed.isdisjoint(map(str, PurePath(path).parents)))


def _consider(found: OwnerFiles, path: str, wanted: re.Pattern[str] | None, depth: int) -> None:
    """`wanted` are the further names that count, within generated code or instructions."""
    place = found.project / path
    kind = ignored.kind_of(path, place)
    if kind in ("cache", "build") or (is_secret_name(place.name) and "_pb" not in place.name):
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
            wanted = wanted or _CODE
        with suppress(OSError), os.scandir(place) as entries:
            for entry in entries:
                if wanted or entry.is_dir():
                    _consider(found, f"{path}/{entry.name}", wanted, depth - (wanted is None))


def _find_sources(found: OwnerFiles, git: Git) -> None:
    """Drop compiled scripts, like `a.js` for `a.ts`, and note what the others are made from."""
    by_stem: dict[str, list[str]] = {}
    for path in git.paths("ls-files") if found.files else ():
        if path.endswith(_COMPILED_SOURCES) or _GENERATOR_INPUTS.match(path):
            by_stem.setdefault(_stem(path), []).append(path)
    for path in list(found.files):
        namesakes = by_stem.get(_stem(path), [])
        if _COMPILED_FROM.search(path) and not _GENERATED_FILES.match(PurePath(path).name):
            near = (each for each in namesakes if each.startswith(os.path.dirname(path)))
            if any(each.endswith(_COMPILED_SOURCES) for each in near):
                found.files.remove(path)
        found.made_from[path] = list(filter(_GENERATOR_INPUTS.match, namesakes))


def _stem(path: str) -> str:
    return re.split(r"\.|_pb|_grpc", path.rpartition("/")[2], maxsplit=1)[0]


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
    if not (is_named or _CODE.match(file.name) or file.suffix in ("", ".mk")):
        return False
    try:
        if not file.is_file() or file.stat().st_size > MAX_GENERATED_BYTES:
            return False
        with file.open("rb") as opened:
            head = opened.read(_HEADER_BYTES)
            if b"\0" in head or not (is_named or _GENERATED_HEADER.search(head)):
                return False
            return not holds_secret((head + opened.read()).decode("latin-1"))
    except OSError:
        return False
