"""Read JSON with comments and trailing commas, as agents allow in their settings."""

import json
import re
from typing import Any

STRING = r'("(?:[^"\\]|\\.)*")'
_STRING_OR_COMMENT = re.compile(rf"{STRING}|//[^\n]*|/\*.*?\*/", re.DOTALL)
_STRING_OR_TRAILING_COMMA = re.compile(rf"{STRING}|,(?=\s*[]}}])")


def loads(text: str) -> Any:
    """Raises `ValueError`."""
    return json.loads(_STRING_OR_TRAILING_COMMA.sub(r"\1", without_comments(text)))


def without_comments(text: str) -> str:
    return _STRING_OR_COMMENT.sub(r"\1", text)
