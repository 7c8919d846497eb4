"""What the engine remembers of a node's latest round in its copy, across a crash."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from mission_es.config.private_files import atomic_write


@dataclass
class RoundRecord:
    start: str = ""
    """The commit that the worker began from."""
    unsaved: bool = False
    """The copy is with a worker, or may hold work. Set only once the copy is complete."""
    generated: dict[str, str] = field(default_factory=dict)
    """As in `PrivateCopy`."""
    read_only: bool = False
    """The worker was only to plan, so whatever it changed is set aside."""
    lost: str | None = None
    """Why the round's work could not be saved, if it could not."""
    dependency_trees: list[str] = field(default_factory=list)
    notices: dict[str, str] = field(default_factory=dict)
    """What the worker is to be told of how its work was saved, each under a key."""

    @classmethod
    def load(cls, file: Path) -> Self | None:
        try:
            return cls(**json.loads(file.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return None

    def write(self, file: Path) -> None:
        text = json.dumps(vars(self))
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self.unsaved or self.lost:
            with atomic_write(file) as draft:
                draft.write_text(text)
        else:  # if a power cut undoes this, the work is only saved once more
            file.with_suffix(".new").write_text(text)
            file.with_suffix(".new").replace(file)
