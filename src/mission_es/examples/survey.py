"""Survey a source tree: split it by directory, count the parts, and add them up.

    mission run "Survey /path/to/tree" --worker mission_es.examples.survey:work

The root's result is a report. Every other node's is a tally, as JSON, for its parent to add.
"""

import json
import os
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass

from mission_es import Child, GiveUp, Split, Task
from mission_es.examples.tally import Tally, printable

IGNORED = (".git", ".venv", "__pycache__", "node_modules", "site-packages")
FILES_FOR_ONE_NODE = 300
MAX_NODES = 40


def work(task: Task) -> str | Split | GiveUp:
    """The worker. It runs once for a leaf, and twice for a node that splits.

    The first round either counts the node's files or splits them among children. In the second,
    `task.children` has their results, which it adds up.
    """
    if task.depth == 1:
        path = os.path.expanduser(task.title.removeprefix("Survey").strip() or ".")
        if not os.path.isdir(path):
            return GiveUp(f'{path} is not a directory. The goal should be "Survey DIRECTORY".')
        share = Share(os.path.abspath(path), nodes=min(MAX_NODES, task.limits["nodes_left"] + 1))
    else:
        share = Share(**json.loads(task.description))

    tally = Tally()
    if task.children:
        for child in task.children:
            if child.status == "done":
                tally.add(Tally(**json.loads(child.result)))
            else:
                tally.miss(child.title, child.result)
    elif parts := divide(share, task):
        children = [Child(part.title(), json.dumps(asdict(part)), fresh=True) for part in parts]
        return Split(f"Too many files for one worker: {len(parts)} will share them.", children)
    else:
        for path in walk(share.entries(tally.miss), task, tally.miss):
            tally.count(path, share.root, task.progress)
    return tally.report(share.root, IGNORED) if task.depth == 1 else json.dumps(asdict(tally))


@dataclass
class Share:
    """The entries of one directory with names from `start` up to `stop`, and all below them.

    Ranges of names stay short for any number of entries, and leave no gaps between them.
    """

    root: str
    directory: str = ""
    start: str = ""
    stop: str | None = None
    nodes: int = 1
    """How many nodes this share may use, its own included."""

    def entries(self, miss: Callable[[str, str], None]) -> list[os.DirEntry[str]]:
        return [
            entry
            for entry in listing(os.path.join(self.root, self.directory), miss)
            if self.start <= entry.name and (self.stop is None or entry.name < self.stop)
        ]

    def title(self) -> str:
        start = f" from {self.start}" if self.start else ""
        stop = f" before {self.stop}" if self.stop else ""
        return printable(f"{self.directory[-200:] or '.'}/{start}{stop}")


def divide(share: Share, task: Task) -> list[Share]:
    """Parts with about equal numbers of files, or none if this node should do the counting."""
    most = min(task.limits["max_children"], share.nodes - 1)
    if most < 2 or task.depth >= task.limits["max_depth"]:
        return []
    entries = share.entries(ignore)
    while len(entries) == 1 and entries[0].is_dir(follow_symlinks=False):
        share = Share(share.root, os.path.join(share.directory, entries[0].name), nodes=share.nodes)
        entries = share.entries(ignore)
    sizes = [sum(1 for _ in walk([entry], task, ignore)) for entry in entries]
    total = sum(sizes)
    most = min(most, -(-total // FILES_FOR_ONE_NODE))
    if most < 2:
        return []

    # Number all files in order, and cut that range into equal parts. Each entry goes whole to the
    # part that holds its middle file. `runs` has each part's first name and its number of files.
    runs: dict[int, tuple[str, int]] = {}
    passed = 0
    for entry, size in zip(entries, sizes, strict=True):
        part = min(most - 1, (2 * passed + size) * most // (2 * total))
        start, files = runs.get(part, (entry.name if runs else share.start, 0))
        runs[part] = (start, files + size)
        passed += size
    if len(runs) < 2:
        return []
    stops = [*(start for start, _ in runs.values()), share.stop][1:]
    spare_nodes = share.nodes - 1 - len(runs)
    return [
        Share(share.root, share.directory, start, stop, 1 + spare_nodes * files // total)
        for (start, files), stop in zip(runs.values(), stops, strict=True)
    ]


def walk(
    entries: list[os.DirEntry[str]], task: Task, miss: Callable[[str, str], None]
) -> Iterator[str]:
    """The regular files among and below `entries`."""
    pending = list(entries)
    while pending:
        entry = pending.pop()
        if entry.is_dir(follow_symlinks=False):
            task.progress()
            pending += listing(entry.path, miss)
        elif entry.is_file(follow_symlinks=False):
            yield entry.path


def listing(directory: str, miss: Callable[[str, str], None]) -> list[os.DirEntry[str]]:
    try:
        entries = [entry for entry in os.scandir(directory) if entry.name not in IGNORED]
    except OSError as error:
        miss(directory, str(error.strerror))
        return []
    return sorted(entries, key=lambda entry: entry.name)


def ignore(what: str, why: str) -> None:
    """Skip an unreadable directory while dividing. The node that counts it reports the error."""
