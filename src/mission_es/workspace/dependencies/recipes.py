"""What a project's own files say about generating code: what is written, from what, and how.

A recipe is a rule of a Makefile, a script of a package.json, a section of a manifest, or a whole
script or generator's settings. Its text is only searched for paths, and never interpreted.
"""

import json
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePath

from mission_es.workspace.dependencies.manifests import is_manifest

_GENERATOR = re.compile(
    r"(?<![a-z])(gen|(re)?generat(e|ors?)|(code|type)gen|protoc|openapi-ts|orval|sqlc|gqlgen)"
    r"(?![a-z])|^protos?$",
    re.IGNORECASE,
)
_RULES = re.compile(r"(GNUm|[Mm])akefile|[Jj]ustfile|.*\.mk")
_SECTIONS = re.compile(r"CMakeLists\.txt|meson\.build|pom\.xml|Taskfile\..*|.*\.(cmake|gradle|ini)")
_SCRIPT_DIRECTORIES = {"scripts", "script", "tools", "hack"}
_INTERPRETERS = {".py": "python3", ".sh": "bash", ".js": "node", ".mjs": "node", ".cjs": "node"}

_PATH = re.compile(r"[\w@%./*+-]+")
_RULE = re.compile(r"^([^\s#:=][^\n:=]*)::?(?!=).*(?:\n+[\t ]+\S.*)*", re.MULTILINE)
_ASSIGNMENT = re.compile(r"^(\w+) *[:?]*= *(.*)", re.MULTILINE)
_VARIABLE = re.compile(r"\$[({](\w+)[)}]")
_IMPORT = re.compile(r"^\s*(import|from|export .* from|# ?include|source) |\brequire(_relative)?\b")
_COMPILES_AND_RUNS = re.compile(r"\bgo run (\.|\S+\.go\b)|\b(cargo|dotnet|dart) run\b")
_RUN_MODULE = re.compile(r"\s-m +([\w.]+)")
_REMOVAL = re.compile(r"(\brm|\brimraf|\$\(RM\)) [^;&|\n]*")
_BEFORE_OUTPUT = re.compile(
    r"(\s>>?|\s-o|\btee)[ =]*\S*$"
    r"|(?<![a-z])(out(put)?(s|file|dir|path)?|dest(ination)?|generates|write\w*)(?![a-z])\W+\S*$",
    re.IGNORECASE,
)
_AFTER_OUTPUT = re.compile(r"""['"], *(mode=)?['"]w|['"]\)\.write""")
_BEFORE_PROGRAM = r"(^\s*@?|\b(python3?|node|tsx|ts-node|bash|sh|run|-config|-c|-m)[ =]+)\S*"
_SEVERAL_COMMANDS = re.compile(r"&&|;|\n.*\n")
MAX_NESTED_VARIABLES = 3
MAX_RULE_CHARACTERS = 100_000


@dataclass(frozen=True)
class Recipe:
    file: str
    name: str
    text: str
    program: str = ""
    """With `name` as its argument, this runs a rule or a package's script."""

    @property
    def is_whole_file(self) -> bool:
        return self.name == self.file and not self.program

    @property
    def directory(self) -> str:
        """Where its paths begin. A `.mk` file is included from elsewhere, usually from the top."""
        return "" if self.file.endswith(".mk") else os.path.dirname(self.file)

    @property
    def is_generator(self) -> bool:
        return is_generator(self.name)

    @cached_property
    def paths(self) -> set[str]:
        """Every word of it that could be a path or a pattern."""
        return set(_PATH.findall(_REMOVAL.sub("", self.text)))

    @property
    def imported(self) -> set[str]:
        """The names of the modules that it imports or runs, and of their packages."""
        lines = filter(_IMPORT.search, self.text.splitlines() if self.is_whole_file else ())
        run = _RUN_MODULE.findall(self.text)
        return {name for line in (*lines, *run) for name in re.findall(r"[\w-]+", line)}

    @property
    def targets(self) -> list[str]:
        return self.name.split() if self.program == "make" else []

    @property
    def prerequisites(self) -> list[str]:
        return self.text.partition("\n")[0].partition(":")[2].split() if self.targets else []

    @property
    def compiles_what_it_runs(self) -> bool:
        return bool(self.program and _COMPILES_AND_RUNS.search(self.text))

    def for_file(self, path: str) -> "Recipe | None":
        """The rule with that file as its one target, if it has that target or a pattern for it."""
        name = os.path.relpath(path, self.directory or ".")
        for target in map(os.path.normpath, self.targets):
            if found := re.fullmatch(re.escape(target).replace("%", "(.+)", 1), name):
                text = self.text.replace("%", found[1]) if found.groups() else self.text
                return replace(self, name=name, text=text)
        return None

    def writes(self, word: str) -> bool:
        """Whether one of its `paths` is output. Most that name a generated file only use it."""
        if word in self.targets:
            return True
        if word in self.prerequisites:
            return self.is_generator
        is_tool = self.is_whole_file and not _SCRIPT_DIRECTORIES.isdisjoint(self.file.split("/"))
        # In YAML, a key's value may be on the next line.
        for line in re.sub(r":\n\s*", ": ", _REMOVAL.sub("", self.text)).splitlines():
            for found in _PATH.finditer(line) if word in line and not _IMPORT.search(line) else ():
                if found[0] == word and (
                    self.is_generator
                    or (is_tool and "write" in self.text.lower())
                    or _BEFORE_OUTPUT.search(line[: found.start()][-200:])
                    or _AFTER_OUTPUT.match(line, found.end())
                ):
                    return True
        return False

    def runs(self, other: "Recipe") -> bool:
        """Whether it runs that script, or a generator with those settings."""
        name = re.escape(os.path.basename(other.file))
        pattern = rf"{_BEFORE_PROGRAM}(?<![\w.-]){name}(?![\w.-])"
        return bool(self.program and other.is_whole_file and re.search(pattern, self.text, re.M))

    def command(self) -> str | None:
        """What runs it from the project's top, unless it may do more than generate."""
        if self.is_whole_file:
            interpreter = _INTERPRETERS.get(PurePath(self.file).suffix)
            is_program = self.is_generator and ".config." not in self.file
            return shlex.join([interpreter, self.file]) if interpreter and is_program else None
        name = self.name.split()[0] if self.name.strip() else ""
        is_file = self.targets and ("." in name or "/" in name)
        if not self.program or "watch" in f"{name} {self.text}" or "%" in name:
            return None
        if not (is_file or self.is_generator) and _SEVERAL_COMMANDS.search(self.text):
            return None
        return f"cd {shlex.quote(f'./{self.directory}')} && {self.program} {shlex.quote(name)}"


def is_generator(name: str) -> bool:
    """By the name of a file, a rule or a script."""
    return bool(_GENERATOR.search(os.path.basename(name)))


def imported_at_top(code: str) -> set[str]:
    """The words of the imports that are in no function or condition."""
    lines = (line for line in code.splitlines() if not line[:1].isspace() and _IMPORT.search(line))
    return {word for line in lines for word in re.findall(r"[\w-]+", line)}


def has_commands(path: str) -> bool:
    name = os.path.basename(path)
    return name == "package.json" or bool(_RULES.fullmatch(name))


def recipes_in(path: str, text: str) -> Iterator[Recipe]:
    name = os.path.basename(path)
    if name == "package.json":
        with suppress(ValueError, AttributeError, RecursionError):
            for script, line in json.loads(text).get("scripts", {}).items():
                yield Recipe(path, script, str(line), "npm run")
    elif _RULES.fullmatch(name):
        program = "just" if name.lower() == "justfile" else "make"
        for targets, rule in _rules(text):
            yield Recipe(path, targets, rule, program)
    elif name.endswith(".go") and "//go:generate" in text:
        for line in re.findall(r"^//go:generate (.*)", text, re.MULTILINE):
            yield Recipe(path, name, line, "go generate")
    elif is_manifest(path) or _SECTIONS.fullmatch(name) or path.startswith("."):
        # These files are mostly about other things, whose edits must not count.
        for section in text.split("\n" if path.endswith((".yml", ".yaml")) else "\n\n"):
            yield Recipe(path, "", section.strip())
    else:
        yield Recipe(path, path, text)


def _rules(makefile: str) -> Iterator[tuple[str, str]]:
    """The targets and the whole text of each, with the values of plain variables put in."""
    text = makefile.replace("\\\n", " ")
    values = dict(_ASSIGNMENT.findall(text))

    def expanded(part: str) -> str:
        for _ in range(MAX_NESTED_VARIABLES):
            part = _VARIABLE.sub(lambda use: values.get(use[1], use[0]), part)[:MAX_RULE_CHARACTERS]
        return part

    for rule in _RULE.finditer(text):
        if not re.fullmatch(r"\.[A-Z_]+ *", rule[1]):  # such as .PHONY
            yield expanded(rule[1]).strip(), expanded(rule[0])
