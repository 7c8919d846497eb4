"""The work, which costs nothing: a tree counts its own nodes."""

from typing import NamedTuple

AT_ONCE = 64
rounds = set()
"""Every round that was run in this process."""


class Part(NamedTuple):
    name: str
    width: int
    levels: int
    """How many lie below it."""

    @property
    def nodes(self):
        return sum(self.width**level for level in range(self.levels + 1))

    @property
    def rounds(self):
        return 2 * self.nodes - self.width**self.levels


def parent_of(name):
    return name.rpartition("/")[0]


def split(part):
    """A node's first round. With no children it is done, and its result is 1."""
    name, width, levels = part
    rounds.add((name, 1))
    return [Part(f"{name}/{n}", width, levels - 1) for n in range(width if levels else 0)]


def join(name, results):
    """A parent's second round."""
    rounds.add((name, 2))
    return 1 + sum(results)
