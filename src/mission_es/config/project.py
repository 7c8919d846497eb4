"""Finding the project that a directory belongs to, without starting git."""

import os
from pathlib import Path


def checkout_top(directory: Path) -> Path | None:
    """The top of the git checkout that the directory is in."""
    places = (directory, *directory.parents)
    return next((each for each in places if os.path.exists(each / ".git")), None)
