"""Terminal input and output. Control characters are escaped, since workers write the texts."""

import io
import json
import os
import re
import sys
from typing import TextIO

from mission_es.domain.refusal import Refusal

MAX_INPUT_BYTES = 64 * 1024**2

# Control characters but tab and newline, and those that reorder text.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "cyan": 36}


def prepare() -> None:
    """Make sure that the three standard streams are open, and write UTF-8."""
    # Opened in this order, a closed stream gets its usual descriptor back. Otherwise the next
    # file or socket would get that descriptor.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")


def safe(text: str) -> str:
    """Colours are dropped, and other control characters are shown as escapes."""
    plain = _COLOURS.sub("", text).replace("\r\n", "\n")
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], plain)


def styled(text: str, style: str, stream: TextIO | None = None) -> str:
    """Colour a text if the stream is a terminal. The text must have passed through `safe`."""
    wanted = (stream or sys.stdout).isatty() and not os.environ.get("NO_COLOR")
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if wanted and text else text


def print_err(text: str) -> None:
    """Progress and errors, on standard error."""
    print(safe(text), file=sys.stderr, flush=True)


def print_result(text: str) -> None:
    """A result, on standard output: exactly as it is, unless that is a terminal."""
    text = safe(text) if sys.stdout.isatty() else text
    print(text, end="" if text.endswith("\n") else "\n", flush=True)


def print_json(value: object) -> None:
    print(json.dumps(value))


def read_file(path: str) -> str:
    """A UTF-8 file, or standard input for `-`."""
    name = "Standard input" if path == "-" else path
    with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
        content = file.read(MAX_INPUT_BYTES + 1)
    if len(content) > MAX_INPUT_BYTES:
        raise Refusal("too-large", f"{name} is larger than {MAX_INPUT_BYTES >> 20} MiB.")
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise Refusal("bad-input", f"{name} is not UTF-8 text; save it as UTF-8.") from None


def text_argument(argument: str) -> str:
    """The argument itself, or standard input for `-`."""
    return read_file("-") if argument == "-" else argument
