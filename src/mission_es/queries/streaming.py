"""Answers that are sent as a stream of lines."""

from collections.abc import Iterator

CHUNK_BYTES = 256 * 1024


def chunked(lines: Iterator[bytes]) -> Iterator[bytes]:
    """Join lines into large chunks, since the server switches threads for each one it sends."""
    chunk = bytearray()
    for line in lines:
        chunk += line
        if len(chunk) >= CHUNK_BYTES:
            yield bytes(chunk)
            chunk.clear()
    if chunk:
        yield bytes(chunk)
