"""What a worker may hand back, besides the text of a result."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(slots=True)
class Child:
    """A smaller piece of work."""

    title: str
    description: str
    context: str | None = None
    """Why the piece exists."""
    unit: str | Sequence[str] | None = None
    """The file or directory that it will change. Left out, its parent's; blank, none."""
    weight: float | None = None
    """How many cores it needs."""
    round_limit: float | str | None = None
    """A longer time for one round than the mission's: seconds, or text such as `2h`."""
    after: Sequence[str] = ()
    """Titles of children of the same split that must be done first."""
    fresh: bool = False
    """Run it even if the same piece of work exists already."""
    profile: str | None = None
    """A configured agent profile. Left out, its parent's worker."""


@dataclass(slots=True)
class Split:
    """Split the node into children. It runs again when they have all ended."""

    analysis: str
    children: Sequence[Child]


@dataclass(slots=True)
class GiveUp:
    """Fail the node at once. Its parent reads the reason."""

    reason: str
