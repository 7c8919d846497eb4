"""The survey's figures: counted from files, added up, and laid out as a report."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

SHOWN = 10


@dataclass
class Tally:
    extensions: dict[str, list[int]] = field(default_factory=dict)
    """Files, lines and bytes for each extension."""
    largest: list[tuple[int, str]] = field(default_factory=list)
    missed: int = 0
    reasons: list[str] = field(default_factory=list)

    def count(self, path: str, root: str, progress: Callable[[], None]) -> None:
        lines = size = 0
        try:
            with open(path, "rb", buffering=0) as file:
                while block := file.read(1 << 18):
                    lines += block.count(b"\n")
                    size += len(block)
                    progress()
        except OSError as error:
            self.miss(path, str(error.strerror))
        else:
            extension = os.path.splitext(path)[1].lower() or "(none)"
            self.add(Tally({extension: [1, lines, size]}, [(size, path[len(root) :].lstrip("/"))]))

    def miss(self, what: str, why: str) -> None:
        """Note a file, directory or child that could not be counted, and why."""
        self.add(Tally(missed=1, reasons=[printable(f"{what}: {why[:200]}")]))

    def add(self, other: "Tally") -> None:
        for extension, figures in other.extensions.items():
            self.extensions[extension] = _sum([self.extensions.get(extension, [0, 0, 0]), figures])
        self.largest += [(size, path) for size, path in other.largest]
        self.largest = sorted(self.largest, reverse=True)[: SHOWN // 2]
        self.missed += other.missed
        self.reasons = (self.reasons + other.reasons)[:SHOWN]

    def report(self, root: str, ignored: Sequence[str]) -> str:
        rows = sorted(self.extensions.items(), key=lambda row: (-row[1][1], row[0]))
        if len(rows) > SHOWN + 1:
            rows[SHOWN:] = [(f"{len(rows) - SHOWN} others", _sum([row[1] for row in rows[SHOWN:]]))]
        rows.append(("total", _sum(list(self.extensions.values()))))
        lines = [f"{'INCOMPLETE survey' if self.missed else 'Survey'} of {printable(root)}", ""]
        lines.append(f"{'extension':<14}{'files':>10}{'lines':>14}{'bytes':>17}")
        for name, (files, newlines, size) in rows:
            lines.append(f"{printable(name):<14}{files:>10,}{newlines:>14,}{size:>17,}")
        if self.largest:
            lines += ["", "Largest files, in bytes"]
            lines += [f"{size:>14,}  {printable(path)}" for size, path in self.largest]
        if self.missed:
            lines += ["", f"Missing from the totals ({self.missed:,})"]
            lines += [f"  {reason}" for reason in self.reasons]
        lines += ["", f"Left out: symbolic links, {', '.join(ignored)}"]
        return "\n".join(lines)


def printable(name: str) -> str:
    """A file's name can hold control characters, and bytes that are not text."""
    return name if name.isprintable() else ascii(name)


def _sum(rows: list[list[int]]) -> list[int]:
    return [sum(row[column] for row in rows) for column in range(3)]
