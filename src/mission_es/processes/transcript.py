"""What a worker said and did in one attempt, as JSON Lines outside the log.

An entry has `at` (milliseconds since the epoch), `kind`, `text` and any details of its kind.
A transcript is the file at its path, continued in `PATH.1`, `PATH.2` and so on. Files are only
appended to, so they can be followed; the first and the last two are kept.
"""

import contextlib
import fcntl
import json
import logging
import os
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Self

from mission_es.processes.masking import Secrets

if TYPE_CHECKING:
    from mission_es.config.settings import Settings

DIRECTORY = "transcripts"
ENTRY_CHARACTERS = 128 << 10
_FOLLOW_S = 0.1
_log = logging.getLogger(__name__)


class Transcript:
    """Writes a transcript. After a disk error it drops further entries, and the attempt goes on."""

    def __init__(self, path: Path, secrets: Secrets, *, max_bytes: int = 8 << 20) -> None:
        self.path = path
        self._secrets = secrets
        self._part_bytes = max_bytes // 3
        self._entry_characters = min(ENTRY_CHARACTERS, max(200, max_bytes // 16))
        self._number = 0
        self._files: list[BinaryIO] = []
        with self._closing_on_disk_error():
            for directory in reversed(path.parents):
                if not directory.exists():
                    directory.mkdir(mode=0o700, exist_ok=True)
            self._files.append(_create(path))
            fcntl.flock(self._files[0], fcntl.LOCK_EX)  # tells readers that more may come

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def write(self, kind: str, text: str = "", **details: Any) -> None:
        if not self._files:
            return
        entry = {"at": time.time_ns() // 1_000_000, "kind": kind}
        entry["text"] = self._shorten(self._secrets.mask(text))
        for name, value in details.items():
            masked = self._secrets.mask_json(value)
            entry[name] = (
                json.loads(masked)
                if len(masked) <= self._entry_characters
                else self._shorten(masked)
            )
        with self._closing_on_disk_error():
            if self._files[-1].tell() >= self._part_bytes:
                self._begin_next_part()
            self._files[-1].write(json.dumps(entry).encode() + b"\n")

    def close(self) -> None:
        while self._files:
            self._files.pop().close()

    def _shorten(self, text: str) -> str:
        if len(text) <= self._entry_characters:
            return text
        half = self._entry_characters // 2
        return f"{text[:half]}… [{len(text) - 2 * half:,} characters left out] …{text[-half:]}"

    def _begin_next_part(self) -> None:
        if self._number:
            self._files.pop().close()
        self._number += 1
        self._files.append(_create(_part(self.path, self._number)))
        if self._number > 2:
            _part(self.path, self._number - 2).unlink(missing_ok=True)

    @contextlib.contextmanager
    def _closing_on_disk_error(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            _log.warning("The transcript %s stops here: %s.", self.path, error.strerror)
            self.close()


def read(path: Path, *, follow: bool = False) -> Iterator[dict[str, Any]]:
    """The entries, with one of kind `omitted` for each gap. Raises FileNotFoundError if pruned.

    With `follow`, blocks for more until the writer has closed or died.
    """
    number, offset, at = 0, 0, 0
    path.stat()
    while True:
        # Asked before reading, so that nothing written in between is missed.
        more_may_come = follow and _is_being_written(path)
        later = min((each for each in _part_numbers(path) if each > number), default=None)
        lost = False
        try:
            with _part(path, number).open("rb") as file:
                file.seek(offset)
                for line in file:
                    if not line.endswith(b"\n"):
                        break
                    offset += len(line)
                    with contextlib.suppress(ValueError):  # damaged by a power cut
                        entry = json.loads(line)
                        at = entry["at"]
                        yield entry
        except FileNotFoundError:
            lost = True
        if later is not None:
            if lost or later > number + 1:
                yield {"at": at, "kind": "omitted", "text": "Part of this transcript was not kept."}
            number, offset = later, 0
        elif more_may_come:
            time.sleep(_FOLLOW_S)
        else:
            return


def prune(directory: Path, *, max_age_s: float, max_total_bytes: int) -> int:
    """Delete whole transcripts, oldest first, sparing those being written. Returns how many."""
    parts: dict[Path, dict[Path, os.stat_result]] = defaultdict(dict)
    for file in directory.rglob("*.jsonl*"):
        with contextlib.suppress(FileNotFoundError):
            parts[file if file.suffix == ".jsonl" else file.with_suffix("")][file] = file.stat()
    written = {path: max(stat.st_mtime for stat in parts[path].values()) for path in parts}
    total_bytes = sum(stat.st_size for files in parts.values() for stat in files.values())
    deleted = 0
    for path in sorted(written, key=written.__getitem__):
        if total_bytes <= max_total_bytes and time.time() - written[path] <= max_age_s:
            break
        if not _is_being_written(path):
            for file, stat in parts[path].items():
                file.unlink(missing_ok=True)
                total_bytes -= stat.st_size
            deleted += 1
    return deleted


def prune_for(settings: "Settings") -> int:
    return prune(
        settings.home / DIRECTORY,
        max_age_s=settings.keep_transcripts,
        max_total_bytes=settings.transcripts_size,
    )


def _create(path: Path) -> BinaryIO:
    return open(path, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600))


def _part(path: Path, number: int) -> Path:
    return path.with_name(f"{path.name}.{number}") if number else path


def _part_numbers(path: Path) -> list[int]:
    return [int(file.suffix[1:]) for file in path.parent.glob(f"{path.name}.[0-9]*")]


def _is_being_written(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
