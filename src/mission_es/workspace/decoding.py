"""Other readings of a file's bytes, in which a secret may show that is not there as plain text.

A whole file is decoded as if it were all base64 or all hex, at each alignment. That makes noise of
whatever is not, but it is linear and needs no search for where an encoded text begins.
"""

import binascii
import io
import string
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

MAX_UNPACKED_BYTES = 64 * 1024**2
EXCERPT_BYTES = 24


def _all_but(characters: str) -> bytes:
    return bytes(set(range(256)) - set(characters.encode()))


_NOT_BASE64 = _all_but(f"{string.ascii_letters}{string.digits}+/-_")
_NOT_HEX = _all_but(string.hexdigits)
_FROM_URL_SAFE = bytes.maketrans(b"-_", b"+/")


class Reading(NamedTuple):
    text: bytes
    encoded: bytes = b""
    """The characters that stand for the text, where each has its place in it."""

    def excerpt(self, value: bytes, content: bytes) -> bytes:
        """Some of the value as the content spells it, on one line. Failing that, the value."""
        start, scale = self.text.find(value), len(self.encoded) / len(self.text)
        spelled = self.encoded[round(start * scale) + 1 : round((start + len(value)) * scale) - 1]
        ends = (spelled[-EXCERPT_BYTES:], spelled[:EXCERPT_BYTES])
        return next((end for end in ends if end and end in content), value)


def decoded(content: bytes) -> Iterator[Reading]:
    """As base64, as hex, and as UTF-16 or UTF-32."""
    characters = content.replace(b"\\n", b"").translate(None, _NOT_BASE64)
    for skipped in range(4):
        encoded = characters[skipped:]
        encoded += b"A" * (-len(encoded) % 4)
        yield Reading(binascii.a2b_base64(encoded.translate(_FROM_URL_SAFE)), encoded)
    digits = content.replace(b"0x", b"").translate(None, _NOT_HEX)
    for skipped in range(2):
        encoded = digits[skipped : len(digits) - (len(digits) - skipped) % 2]
        yield Reading(binascii.a2b_hex(encoded), encoded)
    if b"\0" in content:
        yield Reading(content.replace(b"\0", b""))


def unpacked(content: bytes) -> Iterator[bytes]:
    """What a gzip or zip file holds, as far as it can be read."""
    # A damaged archive fails in many ways, and is then only bytes.
    with suppress(Exception):
        if content.startswith(b"\x1f\x8b"):
            yield zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(content, MAX_UNPACKED_BYTES)
        elif content.startswith(b"PK\x03\x04"):
            archive, remaining = zipfile.ZipFile(io.BytesIO(content)), MAX_UNPACKED_BYTES
            for member in archive.infolist():
                if member.compress_type == zipfile.ZIP_DEFLATED and remaining > 0:
                    with archive.open(member) as file:
                        text = file.read(remaining)
                    remaining -= len(text)
                    yield text
