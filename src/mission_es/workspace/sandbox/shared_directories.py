"""The directories that are no one project's. A worker would get all that is in them."""

import os
from collections.abc import Mapping
from itertools import chain
from pathlib import Path

from mission_es.config.project import checkout_top
from mission_es.workspace import ignored


def problem(directory: Path, variables: Mapping[str, str]) -> str | None:
    if what := _place_of(directory, variables) or _repositories_in(directory):
        return f"A mission in {directory} could read and change {what}."
    return None


def _place_of(directory: Path, variables: Mapping[str, str]) -> str | None:
    places = {
        "/": "the whole machine",
        **dict.fromkeys(("/tmp", "/var/tmp"), "other programs' temporary files"),
        variables.get("HOME") or str(Path.home()): "your whole home directory",
    }
    return {Path(place).resolve(): places[place] for place in places}.get(directory.resolve())


def _repositories_in(directory: Path) -> str | None:
    """Only a folder of clones counts, and not what a project's builds and tests have made."""
    if checkout_top(directory):
        return None
    for marker in chain(directory.glob("*/.git"), directory.glob("*/*/.git")):
        name = os.path.relpath(marker.parent, directory)
        if ignored.kind_of(name, marker.parent) == "other" and not name.startswith(("tmp/", ".")):
            return f"the repository {name}, with its history and hooks"
    return None
