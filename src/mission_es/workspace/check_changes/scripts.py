"""The project's own scripts that a check runs, as far as its commands show."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mission_es.workspace import trees
from mission_es.workspace.check_changes import settings
from mission_es.workspace.git import Git

MAX_DEPTH = 4

_INTERPRETER = re.compile(
    r"(ba|z|da)?sh|python[\d.]*|node|tsx|ts-node|deno|bun|ruby|perl|php|run|source|\."
)
_KEYWORDS = frozenset({"if", "then", "else", "do", "while", "until", "exec", "env", "time"})
_PATH = re.compile(r"[\w./][\w./+-]*")
_SHELL_SCRIPT = re.compile(r"#!.*\b(ba|z|da)?sh\b")
_ENTERS = re.compile(r"(?:\bcd|\bmake -C|--prefix) +([\w./-]+)")
_RUNS_TARGETS = re.compile(r"\b(?:make|MAKE\)|just|npm|yarn|pnpm) ([^\n;&|]*)")
_MANIFESTS = {
    **dict.fromkeys(("npm", "yarn", "pnpm"), "package.json"),
    "make": "Makefile",
    "just": "justfile",
}


class Invoked(NamedTuple):
    files: set[str]
    targets: set[str]
    """The words that are given to make, npm and the like."""


def run_by(git: Git, tree: str, directory: str, commands: Iterable[str]) -> Invoked:
    """`directory` is where the commands run, from the top of the tree."""
    run, directories, shell = Invoked(set(), set()), {directory}, "\n".join(commands)
    for _ in range(MAX_DEPTH):
        programs = set(_programs(shell))
        run.targets.update(settings.WORD.findall(" ".join(_RUNS_TARGETS.findall(shell))))
        directories |= {posixpath.join(directory, each) for each in _ENTERS.findall(shell)}
        modules = (f"{each.replace('.', '/')}.py" for each in programs if "/" not in each)
        manifests = _within(directories, (_MANIFESTS[p] for p in programs & _MANIFESTS.keys()))
        wanted = (_within(directories, [*programs, *modules]) | manifests) - run.files
        entries = trees.entries_at(git, tree, wanted)
        paths = {path: entry.id for path, entry in entries.items() if entry.type == "blob"}
        run.files.update(paths.keys() - manifests)
        contents, shell = dict(trees.contents(git, paths.values())), ""
        for path, id in paths.items():
            text = contents[id].decode(errors="replace")
            if path in manifests:
                shell += "".join(f"{p}\n" for p in settings.parts(path, text, run.targets).values())
            elif path.endswith((".sh", ".bash")) or _SHELL_SCRIPT.match(text):
                shell += f"{text}\n"
    return run


def _within(directories: set[str], names: Iterable[str]) -> set[str]:
    paths = (posixpath.normpath(posixpath.join(d, name)) for name in names for d in directories)
    return {path for path in paths if not path.startswith(("/", ".."))}


def _programs(shell: str) -> Iterator[str]:
    """The first word of each command, and the script that an interpreter is given."""
    for command in re.split(r"[\n;&|()`]+", shell):
        words = [word.strip("'\"@") for word in command.split()]
        words = [word for word in words if _PATH.fullmatch(word) and word not in _KEYWORDS]
        for earlier, word in zip(["sh", *words], words, strict=False):
            if _INTERPRETER.fullmatch(posixpath.basename(earlier)) or word.endswith(".sh"):
                yield word
