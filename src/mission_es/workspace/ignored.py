"""Telling dependencies, caches and build output from files that somebody wrote."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal

from mission_es.workspace.files import read_text
from mission_es.workspace.globs import any_of

Kind = Literal["dependency", "cache", "build", "other"]

MAX_KEY_BYTES = 16_384
INSTALL_DIRECTORIES = frozenset(
    {
        *("node_modules", "bower_components", "jspm_packages", ".pnpm-store"),
        *("site-packages", "__pypackages__", ".terraform"),
    }
)
"""Only a package manager fills these."""
INSTALL_MARKERS = ("pyvenv.cfg", "conda-meta", "composer/installed.json", "Manifest.lock")
"""A directory that has one of these was filled by a package manager, whatever its name."""
CACHE_TAG = "CACHEDIR.TAG"
TOOL_CACHES = frozenset(
    {
        *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"),
        *(".tox", ".nox", ".parcel-cache", ".sass-cache", ".nyc_output", ".ipynb_checkpoints"),
    }
)
"""Directories that no project commits, even if it forgot to ignore them."""
ANYONES_NAMES = ("vendor", "deps")
"""Package managers use these directories, but so do people."""
_INSTALLED = re.compile(
    rf"((?:.+?/)??(?:{'|'.join(INSTALL_DIRECTORIES)}))(?:/|$)"
    rf"|(.+?)/(?:{'|'.join(map(re.escape, INSTALL_MARKERS))}|[^/]+\.dist-info/INSTALLER)(?:/|$)"
)


_names = partial(any_of, ignore_case=False)

SOURCE_CODE = any_of(
    "*.py *.pyi *.js *.mjs *.cjs *.jsx *.ts *.tsx *.mts *.go *.rs *.c *.h *.cc *.cpp *.hpp *.inc "
    "*.java *.kt *.swift *.rb *.php *.dart *.cs *.ex *.erl *.lua *.graphql *.proto"
)

# A project may well commit these, so they mean something only for a path that git ignores.
_DEPENDENCIES = _names(
    ".venv venv vendor deps Pods Carthage .bundle .yarn .pnp.* .pnpm-store .pixi .eggs *.egg-info "
    "*.dist-info .terraform .dart_tool elm-stuff"
)
_CACHES = _names(
    ".cache .*[-_]cache .eslintcache .stylelintcache .gradle .turbo .vite .angular .ccache .deps "
    "autom4te.cache zig-cache .pytype .pyre .benchmarks .coverage .coverage.* .dmypy.json "
    "*.pyc *.pyo *.tsbuildinfo *.gcda *.gcno .DS_Store"
)
_BUILD_DIRECTORIES = _names(
    "build _build .build dist out target obj cmake-build-* bazel-* dist-newstyle .stack-work "
    ".next .nuxt .svelte-kit .output htmlcov coverage"
)
_COMPILED = _names("*.o *.obj *.lo *.la *.a *.so *.so.* *.dylib *.dll *.pyd *.exe *.class *.d")
_REPORTS = _names(
    "*.[jt]s.map *.[mc][jt]s.map *.css.map coverage.xml lcov.info junit*.xml coverage-*.json"
)
_REPORT_DIRECTORIES = ("htmlcov", "lcov-report", "surefire-reports")
_MADE_BY_A_TOOL = re.compile(
    r"[^\0]{0,300}?(do not edit|(auto-?|@)generated|generated (by|from|with)\b)", re.IGNORECASE
)
_COMPILERS_TEXT = re.compile(r"\n/[/*]# sourceMappingURL=|\A\S+\.l?o: ")
"""The end of a compiled script, or the start of an object file's list of prerequisites."""
_ALSO_OF_SOURCES = (".d", ".obj")
_EXECUTABLE_MAGIC = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")

# The header alone also occurs in code that parses keys, so the key's own text must follow it.
_PRIVATE_KEY = re.compile(
    rb"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    rb"(?:\\[rn]|[^\w]|[A-Z][\w-]{1,20}: [^\n\\]{0,100}+){1,200}+[A-Za-z0-9+/]{40}"
    rb"|PuTTY-User-Key-File-\d: [\s\S]{0,4000}?Private-Lines: \d+\s+[A-Za-z0-9+/]{40}"
    rb"|AGE-SECRET-KEY-1[0-9A-Z]{58}"
    rb"|\A\x00GITCRYPTKEY"
)
_KEY_HINTS = (b"PRIVATE KEY", b"PuTTY-User-Key", b"AGE-SECRET-KEY", b"GITCRYPTKEY")


def kind_of(relative_path: str, place_on_disk: Path) -> Kind:
    """What an ignored file or directory is. It also is whatever the directories above it are."""
    names = relative_path.strip("/").split("/")
    for name in names:
        if name in INSTALL_DIRECTORIES or _DEPENDENCIES.match(name):
            return "dependency"
        if name in TOOL_CACHES or _CACHES.match(name):
            return "cache"
    is_directory = place_on_disk.is_dir() and not place_on_disk.is_symlink()
    if is_directory and is_installed(place_on_disk):
        return "dependency"
    directories = names if is_directory else names[:-1]
    if is_directory and os.path.lexists(place_on_disk / CACHE_TAG):
        return "cache"
    if any(map(_BUILD_DIRECTORIES.match, directories)):
        return "build"
    return "build" if not is_directory and is_compiled(place_on_disk) else "other"


def is_worth_keeping(relative_path: str, place_on_disk: Path) -> bool:
    """Whether an ignored file may be somebody's work."""
    *above, name = relative_path.split("/")
    path = "/".join([*(each for each in above if each not in ANYONES_NAMES), name])
    return kind_of(path, place_on_disk) not in ("dependency", "cache")


def is_installed(directory: Path) -> bool:
    """Whether a package manager filled the directory."""
    markers = [*INSTALL_MARKERS, *["autoload.php", "bundle/ruby"] * (directory.name == "vendor")]
    if directory.name in INSTALL_DIRECTORIES or any(
        os.path.lexists(directory / m) for m in markers
    ):
        return True
    with suppress(OSError):  # as after `pip install --target`
        records = (name for name in os.listdir(directory) if name.endswith(".dist-info"))
        return any(os.path.lexists(directory / name / "INSTALLER") for name in records)
    return False


def installed_directories(paths: Iterable[str]) -> set[str]:
    """The directories that a package manager filled, as far as the paths of files show."""
    return {found[1] or found[2] for path in paths if (found := _INSTALLED.match(path))}


def is_compiled(file: Path) -> bool:
    """Whether a compiler or a linker wrote the file."""
    return bool(_COMPILED.match(file.name)) or is_machine_code(file)


def is_by_product(file: Path) -> bool:
    """Whether building or testing wrote the file, surely enough to delete it."""
    if is_machine_code(file) or _REPORTS.match(file.name):
        return True
    if _COMPILED.match(file.name) and file.suffix not in _ALSO_OF_SOURCES:
        return True
    is_report = any(name in file.parts for name in _REPORT_DIRECTORIES)
    return is_report or bool(_COMPILERS_TEXT.search(read_text(file.parent, file.name, 1024**2)))


def seems_generated(file: Path) -> bool:
    """Also by what it says of itself, though a report that a worker wrote may say the same."""
    is_said = _MADE_BY_A_TOOL.match(read_text(file.parent, file.name, 1024))
    return bool(is_said) or is_compiled(file) or is_by_product(file)


def is_machine_code(file: Path) -> bool:
    """By its first bytes alone, since a name such as `a.d` or `a.obj` may also be a source's."""
    try:
        with open(os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as opened:
            return opened.read(4) in _EXECUTABLE_MAGIC
    except OSError:
        return False


def private_keys(content: bytes) -> set[bytes]:
    """For each private key in the content, a line of it that tells it from other keys."""
    if not any(hint in content for hint in _KEY_HINTS):
        return set()
    found = set()
    for key in _PRIVATE_KEY.finditer(content):
        # Keys of one type begin alike, and some end in a comment, so take a line in the middle.
        text = content[key.start() : key.end() + MAX_KEY_BYTES].partition(b"-----END")[0]
        lines = re.findall(rb"[A-Za-z0-9+/]{40,}", text) or [b"GITCRYPTKEY"]
        found.add(lines[len(lines) * 2 // 3])
    return found
