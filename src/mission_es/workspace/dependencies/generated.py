"""Whether the owner's generated files still hold for a copy's commit.

One whose source differs would let a check pass on code that the commit no longer yields. So the
copy does not get it, and the project's own command makes it again, if one is known.
"""

import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from mission_es.workspace.dependencies import discovery, origins, python, recipes
from mission_es.workspace.dependencies.discovery import OwnerFiles
from mission_es.workspace.dependencies.origins import Origin, OriginFinder
from mission_es.workspace.files import read_text
from mission_es.workspace.git import Git

MAX_EXPLAINED = 3
_OF_PACKAGE_MANAGERS = (".bin", ".pnpm", ".bun", ".store", ".deno", ".ignored", ".cache", ".tmp")


@dataclass
class Output:
    """Files that are made together."""

    name: str
    paths: list[str]
    """From the project's top. None are known for a script that edits installed packages."""
    origin: Origin
    newer_sources: set[str] = field(default_factory=set)
    """Those that the owner changed after it was made."""
    made_ns: int = 0

    def last_made_ns(self, project: Path) -> int:
        return max((changed_ns(project / path) for path in self.paths), default=0)

    def is_older_than(self, source: Path) -> bool:
        return bool(self.paths) and changed_ns(source) > self.made_ns

    def is_imported_by(self, code: str) -> bool:
        """Such code can't be loaded before the files exist, so they are not made from it."""
        return origins.stem(self.name) in recipes.imported_at_top(code)


@dataclass(frozen=True)
class Stale:
    output: Output
    changed_sources: list[str]

    def commands(self, interpreter: str | None) -> Iterator[str]:
        """The check may have no use for the files, so it is left to fail for want of them."""
        programs = shlex.quote(os.path.dirname(interpreter or ""))
        path = f'export PATH={programs}:"$PATH"; ' if "/" in programs else ""
        for command in self.output.origin.commands:
            yield f"{{ {path}{command}; }}" + " || true" * bool(self.output.paths)


def find(git: Git, found: OwnerFiles, sites: list[Path]) -> list[Output]:
    project = found.project
    installed = [*_in_node_modules(found.directories), *_in_sites(sites)]
    groups = found.generated | {(p := os.path.relpath(each, project)): [p] for each in installed}
    derived = {name for name in groups if discovery.is_made_by_recipe(name)}
    finder, tracked = OriginFinder(git, found.tracked, derived), set(found.tracked)
    outputs = []
    for name, paths in groups.items():
        own = {path: finder.of_file(path) for path in paths}
        if name in derived:
            known = {p for each in own.values() for p in each.files}
            whole = finder.of_output(name, found.generated.get(name, []), known)
            outputs.append(Output(name, paths, whole))
            for each in own.values():
                each.commands = whole.commands
        outputs += (Output(path, [path], each) for path, each in own.items() if each.files)
    for output in outputs:
        output.made_ns = output.last_made_ns(project)
        sources = output.origin.named_among(tracked)
        if (
            output.origin.commands
        ):  # some code is nearly always newer, so only if that can be mended
            sources |= output.origin.code_among(tracked)
        output.newer_sources = {path for path in sources if output.is_older_than(project / path)}
    if any(each.name == "node_modules" for each in found.directories):
        outputs += (Output("node_modules", [], each) for each in finder.of_install_scripts())
    return outputs


def stale(outputs: list[Output], changed: set[str], project: Path, copy: Path) -> list[Stale]:
    """`changed` are the paths at which the copy may differ from the owner's checkout."""
    found = []
    for output in outputs:
        possible = output.origin.possible_among(changed)
        if not output.origin.commands:
            guessed = output.origin.code_among(possible) - output.origin.named_among(possible)
            possible -= {p for p in guessed if output.is_imported_by(read_text(project, p))}
        sources = {p for p in possible if read_text(copy, p) != read_text(project, p)}
        # The owner may have made or pulled the same edit, and generated nothing since.
        sources |= {p for p in possible if output.is_older_than(project / p)}
        for passage in (each for each in output.origin.passages if each.file in changed):
            now = recipes.recipes_in(passage.file, read_text(copy, passage.file))
            if passage not in (each.for_file(output.name) or each for each in now):
                sources.add(passage.file)
        if sources or output.newer_sources:
            found.append(Stale(output, sorted(sources)))
    return found


def explain(missing: list[Stale]) -> str:
    """For whoever reads of a failed check, which is the worker and the owner."""
    if not missing:
        return ""
    first, output = missing[0], missing[0].output
    names = ", ".join(list(dict.fromkeys(each.output.name for each in missing))[:MAX_EXPLAINED])
    if first.changed_sources:
        how = "is" if output.origin.named_among({first.changed_sources[0]}) else "may be"
        cause = f"it {how} made from {first.changed_sources[0]}, which differs from the owner's"
    else:
        cause = f"the owner's is older than {min(output.newer_sources)} and needs generating again"
    commands = output.origin.commands
    tried = f"`{commands[0].removeprefix('cd ./ && ')}` did not make it. " if commands else ""
    return (
        f"The generated {names} was left out: {cause}. {tried}If the check needs it, give the "
        "mission a `setup` command that generates it, or have the check do so. If it can't have "
        f"changed, name it in {discovery.INCLUDE_FILE}."
    )


def changed_ns(place: Path) -> int:
    """For a directory, that of its newest entry."""
    with suppress(OSError):
        entries = list(place.iterdir()) if place.is_dir() else []
        return max(each.lstat().st_mtime_ns for each in entries or [place])
    return 0


def _in_node_modules(directories: list[Path]) -> Iterator[Path]:
    """Code that belongs to no installed package, such as Prisma's client."""
    for top in (each for each in directories if each.name == "node_modules"):
        # Where no package has a manifest, the lack of one is no sign of a generator.
        has_manifests = any(top.glob("[!.]*/package.json"))
        for place in (*top.glob("*"), *top.glob("@*/*"), *top.glob(".pnpm/*/node_modules/.*")):
            if place.name in _OF_PACKAGE_MANAGERS or place.name.startswith(("@", ".vite")):
                continue
            is_package = place.name[0] != "." and (
                not has_manifests or (place / "package.json").exists()
            )
            if place.is_symlink() or (is_package and place.parent.name != "@generated"):
                continue
            if any(next(place.glob(code), None) for code in ("*.[jt]s", "*/*.[jt]s")):
                yield place


def _in_sites(sites: list[Path]) -> Iterator[Path]:
    """Modules that say that they are generated, and that no installer has recorded."""
    for site in sites:
        recorded = {row for each in site.glob("*.dist-info") for row in python.recorded(each)}
        tops = (read_text(each, "top_level.txt") for each in site.glob("*.egg-info/"))
        of_eggs = {name for text in tops for name in text.split()}
        for file in (*site.glob("*.py"), *site.glob("*/*.py")) if recorded else ():
            path = str(file.relative_to(site))
            is_installed = path in recorded or path.partition("/")[0].removesuffix(".py") in of_eggs
            header = "" if is_installed else read_text(site, path, origins.HEADER_BYTES)
            if discovery.GENERATED_HEADER.search(header):
                yield file
