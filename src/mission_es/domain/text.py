"""Checking and repairing text that comes in, and shortening text for display."""

from mission_es.domain.refusal import Refusal

MAX_NAME = 200
"""The length of an owner's name or an idempotency key. Both are indexed, which limits it."""
MAX_TITLE = 2_000
MAX_TEXT = 1_000_000
MAX_RESULT = 16_000_000


def repair(text: str) -> str:
    """Replace what a database can't hold, lone surrogates and NUL, with U+FFFD."""
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\0", "\ufffd")


def optional(text: object, name: str, limit: int = MAX_TEXT) -> str | None:
    """Check and repair text from outside. Blank text gives None. `name` is used in refusals."""
    if text is None:
        return None
    if not isinstance(text, str):
        raise Refusal("bad-input", f"The {name} must be text, not {type(text).__name__}.")
    if len(text) > limit:
        raise Refusal(
            "too-large",
            f"The {name} has {len(text):,} characters and the limit is {limit:,}; "
            "put it in a file and name the file instead.",
        )
    return repair(text) if text and not text.isspace() else None


def required(text: object, name: str, limit: int = MAX_TEXT) -> str:
    """The same as `optional`, but blank text is refused."""
    accepted = optional(text, name, limit)
    if accepted is None:
        raise Refusal("blank-text", f"The {name} is blank; write one and try again.")
    return accepted


def identity(title: str, description: str) -> tuple[str, str]:
    """The key by which two nodes count as the same work: their words, ignoring case and spacing."""
    return " ".join(title.casefold().split()), " ".join(description.casefold().split())


def truncate(text: str, limit: int, hint: str = "") -> str:
    """The head of a text, saying how much is missing and, in `hint`, how to read it."""
    if len(text) <= limit:
        return text
    return f"{text[:limit]}… [{len(text) - limit:,} more characters{hint and '; '}{hint}]"


def one_line(text: str, limit: int) -> str:
    """The start of a text on a single line."""
    line = " ".join(text[: 4 * limit].split())
    return line if len(line) <= limit and len(text) <= 4 * limit else line[:limit] + "…"


def quoted(text: str) -> str:
    """Mark every line, so that nothing in the text can pass for a part of the prompt around it."""
    return "\n".join(f"> {line}" for line in text.splitlines())
