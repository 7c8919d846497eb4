"""Follow the JSON Lines files in which an agent saves its conversations.

A worker may have written these files, so no link is followed.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from mission_es.workspace import files

MAX_LINE_BYTES = 16 * 1024**2


class HistoryReader:
    def __init__(self) -> None:
        self._offsets: dict[Path, tuple[int, int]] = {}
        """For each file, its inode and how much of it has been read."""

    def new_records(self, top: Path, directory: str, conversation: str) -> Iterator[Any]:
        """What has been added to the files that have `conversation` in their path."""
        for path in files.walk(top, directory):
            if path.endswith(".jsonl") and conversation in path:
                for line in self._new_lines(top, path):
                    with suppress(ValueError, RecursionError):
                        yield json.loads(line)

    def _new_lines(self, top: Path, path: str) -> Iterator[bytes]:
        if not (file := files.open_regular(top, path)):
            return
        with file:
            now = (top / path).lstat()
            inode, offset = self._offsets.get(top / path, (0, 0))
            file.seek(offset if inode == now.st_ino and offset <= now.st_size else 0)
            while line := file.readline(MAX_LINE_BYTES):
                if not line.endswith(b"\n") and len(line) < MAX_LINE_BYTES:
                    return  # it is still being written
                self._offsets[top / path] = now.st_ino, file.tell()
                yield line
