"""JSON Lines under a hash chain. Each line ends with its hash:

    {...,"hash":"<64 hex>"}

That is the SHA-256 of the previous line's hash (empty at first), then the bytes before `,"hash"`.
So the keys' order and spacing count. Line ends, a byte order mark and blank lines after the last
object don't.
"""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import IO

from mission_es.domain.refusal import Refusal

MAX_LINE = 128 * 2**20
"""In bytes. It has room for the longest result, with every character escaped."""
MAX_FILE = 2**30

_HASH_FIELD = b',"hash":"%b"}'
_HASH_FIELD_SIZE = len(_HASH_FIELD % bytes(64))


def refusal(number: int, problem: str) -> Refusal:
    return Refusal("bad-input", f"The export is refused at line {number}: {problem}.")


def _too_large() -> Refusal:
    return Refusal("too-large", f"The export is larger than {MAX_FILE >> 30} GiB, the limit.")


def with_hashes(objects: Iterable[bytes]) -> Iterator[bytes]:
    """Each JSON object as a line, with its hash added."""
    digest, size = b"", 0
    for number, whole in enumerate(objects, 1):
        body = whole[:-1]
        if (size := size + len(body) + _HASH_FIELD_SIZE + 2) > MAX_FILE:
            raise _too_large()
        if len(body) + _HASH_FIELD_SIZE > MAX_LINE:
            raise _too_long(number)
        digest = sha256(digest + body).hexdigest().encode()
        yield body + _HASH_FIELD % digest + b"\n"


def read_numbered(source: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """Each line and its number, without its line ending or a leading byte order mark."""
    size = 0
    for number, line in enumerate(iter(lambda: source.readline(MAX_LINE + 6), b""), 1):
        if (size := size + len(line)) > MAX_FILE:
            raise _too_large()
        line = (line.removeprefix(BOM_UTF8) if number == 1 else line).rstrip(b"\r\n")
        if len(line) > MAX_LINE:
            raise _too_long(number)
        yield number, line


def verified(lines: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, bytes]]:
    """The JSON object of each line, without its hash. A wrong hash is refused."""
    digest = b""
    for number, line in lines:
        body = line[:-_HASH_FIELD_SIZE]
        digest = sha256(digest + body).hexdigest().encode()
        if line[-_HASH_FIELD_SIZE:] != _HASH_FIELD % digest:
            raise refusal(number, _fault(line))
        yield number, body + b"}"


def _fault(line: bytes) -> str:
    if not line.strip():
        return "it is blank, and was not when the file was written"
    if line[-_HASH_FIELD_SIZE:].startswith(b',"hash":"'):
        return "it was edited or reformatted, or a line before it was removed or moved"
    return "it is cut short, reformatted or damaged"


def _too_long(number: int) -> Refusal:
    return Refusal(
        "too-large", f"Line {number} of the export is longer than {MAX_LINE >> 20} MiB, the limit."
    )
