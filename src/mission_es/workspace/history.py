"""The commits behind a node's work, and which of them belong in the branch's history.

The engine saves work as draft commits, which stay out of the branch unless a worker commits on top
of them. A split commit is what a parent gave its children. It has to enter the branch with them:
as the base of later merges, it is how git knows that a child's undoing of it is a change.
"""

from collections.abc import Iterable
from typing import NamedTuple

from mission_es.workspace.git import Git

DRAFT = "Mission-Draft"
"""Its value is the node's id, and then any of the words below."""
RESET = "reset"
"""The worker rewound its branch. Only the first parent is history that it still wants."""
UNMERGED = "unmerged="
"""Followed by the path, in hexadecimal, of a file that the worker's own merge left in conflict."""
SPLIT = "Mission-Split"
"""Its value is the id of the node that split."""


class History(NamedTuple):
    own: list[str]
    """The newest commits that the worker made itself."""
    shared: dict[str, str]
    """The commits that other nodes build on too, newest first, with the node that each is from."""
    unmerged: set[str]
    length: int
    """How many commits there are, drafts included."""


def draft_message(
    subject: str, node: str, reset: bool = False, unmerged: Iterable[str] = ()
) -> str:
    paths = (UNMERGED + path.encode(errors="surrogateescape").hex() for path in sorted(unmerged))
    return f"{subject}\n\n{DRAFT}: {' '.join([node, *[RESET] * reset, *paths])}\n"


def read(git: Git, node: str, work: str, tip: str) -> History:
    """What the work has that the tip lacks."""
    trailers = (f"%(trailers:key={key},valueonly,unfold,separator=%x20)" for key in (DRAFT, SPLIT))
    form = f"--format=%H%x01%P%x01{'%x01'.join(trailers)}"
    lines = git("rev-list", "--topo-order", "--no-commit-header", form, work, f"^{tip}")
    found, wanted = History([], {}, set(), len(lines.splitlines())), {work}
    for line in filter(None, lines.split("\n")):
        commit, parents, draft, split = (field.split() for field in line.split("\x01", 3))
        if split or (draft and draft[0] != node):  # 0.1.0 gave children the parent's draft itself
            found.shared[commit[0]] = (split or draft)[0]
        elif commit[0] in wanted and draft:
            wanted.update(parents[:1] if RESET in draft else parents)
        elif commit[0] in wanted:
            found.own.append(commit[0])
        found.unmerged.update(_paths(draft))
    return found


def parents(git: Git, bases: list[str], heads: Iterable[str]) -> list[str]:
    """`bases`, and those of `heads` that no other contains."""
    others = [head for head in heads if head not in bases]
    newest = git("merge-base", "--independent", *bases, *others).split() if others else []
    return [*bases, *(head for head in newest if head not in bases)]


def _paths(words: list[str]) -> Iterable[str]:
    for word in words:
        if word.startswith(UNMERGED):
            try:
                yield bytes.fromhex(word[len(UNMERGED) :]).decode(errors="surrogateescape")
            except ValueError:  # a worker has amended the message
                continue
