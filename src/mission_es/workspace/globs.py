"""Matching a file's name against many shell patterns at once."""

import re
from fnmatch import translate


def any_of(patterns: str, *, ignore_case: bool = True) -> re.Pattern[str]:
    """`patterns` are separated by spaces."""
    return re.compile("|".join(map(translate, patterns.split())), re.IGNORECASE * ignore_case)
