"""A work tree of the project in the state directory, with a git directory of its own."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass
class PrivateCopy:
    project: Path
    """The top of the owner's checkout."""
    path: Path
    """The copy's work tree. All that is below it, `.git` too, is the worker's to write."""
    scratch: Path
    """For the sandbox's layers and temporary files. Emptied when the copy changes hands."""
    borrowed: Mapping[Path, str]
    """The owner's directories that the copy's git reads, and where in `path` to mount each."""
