"""The project's other checkouts, to which an environment that they share may lead.

Their code must never stand in for the commit's, so whatever names one is pointed at the project.
"""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from mission_es.workspace.dependencies import python
from mission_es.workspace.dependencies.relocation import Relocation, naming_files
from mission_es.workspace.git import Git


class OtherCheckouts:
    """`directories` are the dependencies, which stay where they are."""

    def __init__(self, git: Git, directories: list[Path], own: list[python.Distribution]) -> None:
        self._project, self._directories = Path(git.directory), directories
        listed = git("worktree", "list", "--porcelain", "-z").split("\0")
        tops = (Path(each[9:]) for each in listed if each.startswith("worktree "))
        moves = {top: self._project for top in tops if (top / ".git").exists()}
        # An editable install of the same package may also come from another clone.
        for each in own:
            if each.origin and not any(map(each.origin.is_relative_to, moves)):
                moves[each.origin] = self._project / each.root
        self.exist = bool(moves.keys() - {self._project})
        self.text = Relocation(moves | {each: each for each in directories}, {}).text

    def rewritten(self) -> Iterator[tuple[Path, str | Path]]:
        """The files and links among the dependencies that lead there, with their new content."""
        for directory in self._directories if self.exist else ():
            for file in naming_files(directory):
                before = os.fsdecode(file.read_bytes())
                if "\0" not in before and (after := self.text(before)) != before:
                    yield file, after
            if directory.name in ("node_modules", "vendor"):
                for link in filter(Path.is_symlink, (*directory.glob("*"), *directory.glob("*/*"))):
                    real = os.path.realpath(link)
                    if link.parent.resolve() == link.parent and self.text(real) != real:
                        yield link, Path(self.text(real))

    def search_paths(self, variables: Mapping[str, str]) -> dict[str, str]:
        """Such as PYTHONPATH. An entry stays if the project has no such place."""

        def moved(entry: str) -> str:
            return new if (new := self.text(entry)) != entry and os.path.exists(new) else entry

        return {
            name: os.pathsep.join(map(moved, value.split(os.pathsep)))
            for name, value in variables.items()
            if self.exist and name.endswith(("PATH", "LIB"))
        }
