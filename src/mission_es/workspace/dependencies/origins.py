"""What the owner's generated files are made from, and which commands make them again.

Nothing records that, so the evidence is gathered: a source of the same name, a header, and the
recipes that write the file. Where those show no data, any data file may be the source, and so may
any code, unless they show that the file is made in some other way.
"""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path, PurePath

from mission_es.workspace import trees
from mission_es.workspace.dependencies import recipes
from mission_es.workspace.dependencies.manifests import is_manifest
from mission_es.workspace.dependencies.recipes import Recipe
from mission_es.workspace.files import read_text
from mission_es.workspace.git import Git

HEADER_BYTES = 500
MAX_RECIPE_BYTES = 256 * 1024
MAX_RECIPE_FILES = 2_000
MAX_SEARCHED_NAMES = 200
MAX_SCRIPTS_FOLLOWED = 20

_TEMPLATE = re.compile(
    r"\.(in|am|ac|proto|yy?|ll?|graphql|tmpl|j2|pyx|thrift|fbs|g4|prisma|ui|qrc|capnp|avsc"
    r"|templ)$"
)
_DATA = re.compile(
    r"\.(json[c5]?|ya?ml|toml|xml|xsd|wsdl|[ct]sv|sql|gql|graphqls|idl|def|tpl|jinja2?|mustache"
    r"|hbs|ejs|lark|peg(js|gy)?|jison|tsp|smithy|cue|po)$"
)
_CODE = re.compile(
    r"\.(py|[mc]?[jt]sx?|vue|svelte|go|rs|[ch](pp)?|cc|java|kt|scala|swift|rb|php|dart|cs|exs?|lua)$"
)
_TOOL_SETTINGS = re.compile(
    r"(^|/)(\.|([tj]sconfig|docker-compose|compose|mkdocs|codecov|renovate|mission)\b[^/]*$)"
)
_NOT_SOURCES = re.compile(
    r"(^|/)(tests?|testing|__tests__|docs?|examples?|fixtures|testdata)/|(^|/)test_[^/]*$"
    r"|[._](test|spec)\.(py|go|[mc]?[jt]sx?)$|\.(md|rst)$|ignore$"
)
_COMMENT = re.compile(
    r"""^\s*(?:#(?! ?include)|//|/?\*|--|;|%|<!--|\"\"\"|''')(.*)""", re.MULTILINE
)
_NAMED_SOURCE = re.compile(
    r"(?:generated\b.*?\bfrom|\b(?:source|input)[ a-z]{0,6}:|\bpart of\b)(.*)", re.IGNORECASE
)
_NOTICES = re.compile(r"(^|/)(README|LICEN[SC]E|COPYING|NOTICE|CONTRIBUTING)\b[^/]*$")
_SCRIPTS = (".py", ".sh", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".pl")
_CONFIGURING = re.compile(
    r"\b(configure|config\.status|cmake(lists)?|meson|setup\.py|pyproject|versioneer)\b"
    r"|setuptools.scm|vcs.versioning|__version__ =",
    re.IGNORECASE,
)
"""Configuring and installing write down settings and versions, whatever the code says."""
_FROM_PROTO = re.compile(r"[._]pb2?[._]")
_PRISMA = "npx --no-install prisma generate --schema {0} || prisma generate --schema {0}"


@dataclass
class Origin:
    files: set[str] = field(default_factory=set)
    patterns: set[str] = field(default_factory=set)
    """Unlike `files`, they also match a source that the work adds."""
    data_patterns: set[str] = field(default_factory=set)
    """They match data alone: a recipe may name a directory for many reasons."""
    passages: set[Recipe] = field(default_factory=set)
    """Recipes that are only a part of their file."""
    commands: list[str] = field(default_factory=list)
    is_guessed: bool = False
    may_read_code: bool = False
    """Nothing tells which code a program reads or loads, so any edit counts."""

    def named_among(self, paths: set[str]) -> set[str]:
        found = self.files & paths
        for pattern in self.patterns:
            found |= {p for p in paths if fnmatchcase(p, pattern) and not is_manifest(p)}
        for pattern in self.data_patterns:
            found |= {p for p in paths if fnmatchcase(p, pattern) and is_data(p)}
        return found

    def possible_among(self, paths: set[str]) -> set[str]:
        guessed = filter(_may_be_a_source, paths if self.is_guessed else ())
        return self.named_among(paths).union(guessed, self.code_among(paths))

    def code_among(self, paths: set[str]) -> set[str]:
        return set(filter(_is_code, paths)) if self.may_read_code else set()


def is_data(path: str) -> bool:
    """Whether it is of a kind that generators read."""
    is_other = is_manifest(path) or _TOOL_SETTINGS.search(path) or _NOT_SOURCES.search(path)
    return bool(_TEMPLATE.search(path) or _DATA.search(path)) and not is_other


def stem(path: str) -> str:
    return re.split(r"\.|_pb|_grpc|_templ\b", path.rpartition("/")[2], maxsplit=1)[0]


def _is_code(path: str) -> bool:
    return bool(_CODE.search(path)) and not _NOT_SOURCES.search(path)


def _may_be_a_source(path: str) -> bool:
    is_script = recipes.is_generator(path) and not _NOT_SOURCES.search(path)
    return is_script or is_data(path)


class OriginFinder:
    """`outputs` are all the files and directories that it will be asked about."""

    def __init__(self, git: Git, tracked: list[str], outputs: Iterable[str]) -> None:
        self._git, self._project, self._tracked = git, Path(git.directory), tracked
        self._names = sorted({os.path.basename(path) for path in outputs})

    def of_file(self, path: str) -> Origin:
        """By its name and its header alone."""
        namesakes = [each for each in self._by_stem.get(stem(path), []) if _TEMPLATE.search(each)]
        beside = [each for each in namesakes if os.path.dirname(each) == os.path.dirname(path)]
        words = _files_named_in(read_text(self._project, path, HEADER_BYTES))
        # A version file may name a manifest, most of which says nothing of the version.
        named = {each for word in words for each in self._called(word) if not is_manifest(each)}
        return Origin(
            {each for each in named if not _NOTICES.search(each)}.union(beside or namesakes)
        )

    def of_output(self, path: str, files: list[str], known: set[str]) -> Origin:
        """By the recipes for a file or directory. `known` are the sources that its `files` show.

        `files` is empty among installed packages, which are not made from code unless a recipe
        says so.
        """
        origin, name = Origin(), os.path.basename(path)
        # Prisma writes to node_modules/.prisma without being told to.
        origin.files = {each for each in self._tracked if name[0] == "." and each.endswith(name)}
        makers = list(self._writers(path)) or list(self._go_directives(path))
        for script in (each for each in known if each.endswith(_SCRIPTS)):
            makers += self._recipes_of(script)
        makers += [each for each in self._runnable if any(map(each.runs, makers))]
        for recipe in makers:
            self._add_sources(origin, recipe)
        sources = sorted(known | origin.named_among(set(self._tracked)))
        origin.is_guessed = not any(map(is_data, sources))
        origin.commands = (
            _commands(each for each in makers if each.program)
            or [_PRISMA.format(shlex.quote(p)) for p in sources if p.endswith("schema.prisma")]
            or _commands(self._nearest_generators(path))
            or _commands(makers)
        )
        is_fetched = any("://" in each.text for each in makers if not each.file.endswith(_SCRIPTS))
        is_unexplained = origin.is_guessed and not is_fetched
        if _commands(makers):
            origin.may_read_code |= is_unexplained
        elif any(_CONFIGURING.search(each.file) for each in makers):
            origin.may_read_code = False
        elif is_unexplained and all(each.endswith(_SCRIPTS) for each in known):
            origin.may_read_code |= bool(files) and not any(map(self._shows_origin, files))
        return origin

    def of_install_scripts(self) -> Iterator[Origin]:
        """A `postinstall` script may change any file among the dependencies."""
        for recipe in (each for each in self._runnable if each.name == "postinstall"):
            place = shlex.quote(f"./{recipe.directory}")
            origin = Origin(commands=[f"cd {place} && npm run postinstall"])
            self._add_sources(origin, recipe)
            if (self._project / recipe.directory / "node_modules").is_dir():
                yield origin

    def _shows_origin(self, path: str) -> bool:
        """Whether it comes from configuring, or from data, which need not be in the project."""
        header = read_text(self._project, path, HEADER_BYTES)
        is_from_data = _FROM_PROTO.search(path) or any(map(is_data, _files_named_in(header)))
        return bool(is_from_data or _CONFIGURING.search(header))

    def _writers(self, path: str) -> Iterator[Recipe]:
        name = os.path.basename(path)
        is_directory = (self._project / path).is_dir()
        rules = [rule for each in self._runnable if (rule := each.for_file(path))]
        yield from (each for each in rules if self._has_sources(each))
        for recipe, word in self._mentions.get(name, ()):
            parts = _relative(word).split("/")
            named = "/".join(parts[: parts.index(name) + 1]) if is_directory else "/".join(parts)
            is_meant = f"/{path}".endswith(f"/{named}") or f"/{named}".endswith(f"/{path}")
            if is_meant and not recipe.for_file(path) and recipe.writes(word):
                yield recipe

    def _go_directives(self, path: str) -> Iterator[Recipe]:
        """Go's generators write beside the file that names them, and choose the name themselves."""
        directory = os.path.dirname(path)
        for each in self._tracked if path.endswith(".go") else ():
            if each.endswith(".go") and os.path.dirname(each) == directory:
                yield from (recipe for recipe in self._recipes_of(each) if recipe.program)

    def _has_sources(self, rule: Recipe) -> bool:
        """A pattern rule applies only where its prerequisite exists."""
        is_pattern = rule.name not in read_text(self._project, rule.file)
        return not is_pattern or any(map(self._called, rule.paths))

    def _nearest_generators(self, path: str) -> list[Recipe]:
        """Many generators find their settings themselves, so no recipe need name the output."""
        for directory in (*trees.directories_above(path), ""):
            here = (each for each in self._runnable if each.directory == directory)
            if found := [each for each in here if each.is_generator]:
                return found
        return []

    def _add_sources(self, origin: Origin, first: Recipe) -> None:
        """What it names, and what the scripts and settings among that name in turn."""
        pending, seen, rules = [first], {first.file}, {first}
        while pending:
            recipe = pending.pop()
            if recipe.is_whole_file:
                origin.files.add(recipe.file)
            else:
                origin.passages.add(recipe)
            # Other scripts name code for other reasons, as `configure` does.
            reads_code = bool(recipe.program) or recipe.is_generator
            named = self._imported_by(recipe)
            imports_a_package = not self._packages.isdisjoint(recipe.imported)
            origin.may_read_code |= imports_a_package or recipe.compiles_what_it_runs
            earlier = self._rules_before(recipe) - rules
            rules |= earlier
            pending += earlier
            for word in recipe.paths:
                here = os.path.normpath(os.path.join(recipe.directory, word))
                if "*" in word and re.search(r"[./]\w|\w/", word):
                    pattern = f"*{_relative(word).replace('**/', '')}{'*' * word.endswith('.')}"
                    (origin.patterns if reads_code else origin.data_patterns).add(pattern)
                elif directories := self._directories & {here, _relative(word)}:
                    origin.data_patterns |= {f"{each}/*" for each in directories}
                else:
                    called = self._called(word)
                    called = [here] if here in called else called
                    named |= {p for p in called if reads_code or _may_be_a_source(p)}
            named = {p for p in named if not (is_manifest(p) or recipes.has_commands(p))}
            origin.files |= named
            for path in sorted(named - seen):
                is_script = path.endswith(_SCRIPTS) or recipes.is_generator(path)
                if is_script and len(seen) < MAX_SCRIPTS_FOLLOWED:
                    seen.add(path)
                    pending += self._recipes_of(path)
                elif is_script:
                    origin.may_read_code = True

    def _rules_before(self, rule: Recipe) -> set[Recipe]:
        """Those that make its prerequisites, such as the generator itself."""
        needed = set(rule.prerequisites)
        beside = (each for each in self._runnable if needed and each.directory == rule.directory)
        return {each for each in beside if not needed.isdisjoint(each.targets)}

    def _imported_by(self, recipe: Recipe) -> set[str]:
        modules = (path for name in recipe.imported for path in self._by_stem.get(name, ()))
        suffix = PurePath(recipe.file).suffix
        return {path for path in modules if suffix in _SCRIPTS and path.endswith(suffix)}

    def _called(self, word: str) -> list[str]:
        """The tracked files whose path ends so, wherever the word's own directory is."""
        ending = f"/{_relative(word)}"
        return [path for path in self._by_stem.get(stem(ending), ()) if f"/{path}".endswith(ending)]

    def _recipes_of(self, path: str) -> list[Recipe]:
        return list(recipes.recipes_in(path, read_text(self._project, path, MAX_RECIPE_BYTES)))

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self._tracked:
            found.setdefault(stem(path), []).append(path)
        return found

    @cached_property
    def _packages(self) -> set[str]:
        """The names of the project's Python packages."""
        return {PurePath(path).parent.name for path in self._by_stem.get("__init__", ())}

    @cached_property
    def _directories(self) -> set[str]:
        parents = {f"{os.path.dirname(path)}/any" for path in self._tracked if "/" in path}
        return {above for path in parents for above in trees.directories_above(path)}

    @cached_property
    def _runnable(self) -> list[Recipe]:
        paths = (p for p in self._tracked if recipes.has_commands(p) and not _NOT_SOURCES.search(p))
        return [recipe for path in paths for recipe in self._recipes_of(path)]

    @cached_property
    def _mentions(self) -> dict[str, list[tuple[Recipe, str]]]:
        """For each output's name, the recipes that have it, and the word that it is a part of."""
        searched = [word for name in self._names[:MAX_SEARCHED_NAMES] for word in ("-e", name)]
        printed = self._git.ask("grep", "-zlIFw", "--no-color", *searched) or ""
        paths = [path for path in printed.split("\0")[:-1] if not recipes.has_commands(path)]
        paths = [path for path in paths if not _NOT_SOURCES.search(path)][:MAX_RECIPE_FILES]
        found: dict[str, list[tuple[Recipe, str]]] = {name: [] for name in self._names}
        for recipe in (*self._runnable, *(r for path in paths for r in self._recipes_of(path))):
            for word in sorted(recipe.paths):
                for name in found.keys() & word.split("/"):
                    found[name].append((recipe, word))
        return found


def _files_named_in(header: str) -> list[str]:
    lines = " ".join([*_COMMENT.findall(header), *_NAMED_SOURCE.findall(header)])
    return [word.rstrip(".") for word in re.findall(r"[\w./-]+\.\w+", lines)]


def _relative(word: str) -> str:
    """Without what leads to it, such as `../`, or the slash after a variable."""
    return re.sub(r"^(\.{0,2}/)+", "", word).rstrip("/")


def _commands(makers: Iterable[Recipe]) -> list[str]:
    return list(dict.fromkeys(filter(None, (each.command() for each in makers))))
