"""Turn a process's output into lines, and keep the few that explain how it ended."""

import asyncio
import re
import time
from collections import deque
from collections.abc import AsyncIterator

CHUNK_BYTES = 16 * 1024
LOOP_SHARE = 0.2
"""The largest share of the event loop's time that handling one output stream may take."""
MAX_LINE_BYTES = 64 * 1024
_TAIL_LINE_CHARACTERS = 300
_TRACEBACK = "Traceback (most recent call last):"
_ERROR = re.compile(
    r"(?:Error|Exception)(?::|$)"
    r"|(?i:\b(?:error|fatal|panic)(?:\[\w+\]| \w+\d)?:)"
    r"|\b(?:ERROR|FATAL|FAILED|Killed)\b|ERR!|panicked at|\*\*\* "
    r"|command not found|: not found|No such file or directory|Permission denied"
    r"|[Oo]ut of memory|Cannot allocate memory|No space left|Segmentation fault"
)
# Every error or traceback line contains one of these. Output without them skips the search for
# `_ERROR`, which is far slower.
_HINTS = (
    *("err", "exception", "traceback", "fatal", "panic", "failed", "killed", "***"),
    *("not found", "no such", "no space", "denied", "memory", "segmentation"),
)


async def chunks(stream: asyncio.StreamReader) -> AsyncIterator[bytes]:
    """Read a stream to its end, in chunks.

    After a full chunk it sleeps in proportion to the time that the caller spent on it. So a process
    that floods its output is blocked by its pipe, and can't starve the event loop.
    """
    while chunk := await stream.read(CHUNK_BYTES):
        began = time.thread_time()
        yield chunk
        if len(chunk) == CHUNK_BYTES:
            await asyncio.sleep((time.thread_time() - began) * (1 / LOOP_SHARE - 1))


class Lines:
    """Reassembles chunks into whole lines. NULs, and the middle of a huge line, are dropped."""

    def __init__(self) -> None:
        self._partial = b""

    @property
    def unfinished(self) -> str:
        return self._partial.decode(errors="replace")

    def feed(self, chunk: bytes) -> str:
        """Return the lines that `chunk` completes. Pass `b""` at end of file to get the rest."""
        data = self._partial + chunk.replace(b"\0", b"")
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1 if chunk else len(data)
        self._partial = data[end:]
        if len(self._partial) > MAX_LINE_BYTES:
            half = MAX_LINE_BYTES // 2
            self._partial = self._partial[:half] + " … ".encode() + self._partial[-half:]
        return data[:end].decode(errors="replace")


class OutputTail:
    """The last lines of some output, with its first and last errors and its last traceback.

    `str(tail)` gives them in their order, and says how many lines were left out between them.
    """

    def __init__(self) -> None:
        self._count = 0
        self._last: deque[tuple[int, str]] = deque(maxlen=10)
        self._first_errors: list[tuple[int, str]] = []
        self._last_errors: deque[tuple[int, str]] = deque(maxlen=4)
        self._traceback: deque[tuple[int, str]] = deque(maxlen=8)
        self._traceback_indent: int | None = None

    @property
    def error(self) -> str | None:
        """The one line that best explains a failure: the last exception, else the first error."""
        if self._traceback and self._traceback_indent is None:
            return self._traceback[-1][1]
        return self._first_errors[0][1] if self._first_errors else None

    @property
    def last_error(self) -> str | None:
        errors = self._last_errors or self._first_errors
        return errors[-1][1] if errors else None

    @property
    def last_line(self) -> str | None:
        return self._last[-1][1] if self._last else None

    def add(self, text: str) -> None:
        """Take whole lines. Mask secrets first, since long lines are cut here."""
        lines = list(filter(str.strip, text.splitlines()))
        lowered = text.lower()
        if self._traceback_indent is None and not any(hint in lowered for hint in _HINTS):
            self._count += max(0, len(lines) - 10)
            lines = lines[-10:]
        for line in lines:
            self._add_line(line)

    def _add_line(self, line: str) -> None:
        self._count += 1
        error = _ERROR.search(line)
        entry = (self._count, _excerpt(line, error.start() if error else 0))
        self._last.append(entry)
        if line.endswith(_TRACEBACK):
            self._traceback.clear()
            self._traceback.append(entry)
            self._traceback_indent = _indent(line)
        elif self._traceback_indent is not None:
            self._traceback.append(entry)
            if _indent(line) <= self._traceback_indent:  # the exception itself
                self._traceback_indent = None
        if error:
            errors = self._first_errors if len(self._first_errors) < 3 else self._last_errors
            if all(entry[1] != kept for _, kept in (*self._first_errors, *self._last_errors)):
                errors.append(entry)

    def __str__(self) -> str:
        kept = {*self._first_errors, *self._last_errors, *self._traceback, *self._last}
        lines, previous = [], 0
        for number, line in sorted(kept):
            if gap := number - previous - 1:
                lines.append(f"[{gap:,} line{'s' * (gap > 1)} left out]")
            lines.append(line)
            previous = number
        return "\n".join(lines)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _excerpt(line: str, position: int) -> str:
    """A piece of the line that shows what is at `position`."""
    start = max(0, min(position - 80, len(line) - _TAIL_LINE_CHARACTERS))
    end = start + _TAIL_LINE_CHARACTERS
    return "…" * (start > 0) + line[start:end].rstrip() + "…" * (end < len(line))
