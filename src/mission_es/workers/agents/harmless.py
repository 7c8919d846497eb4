"""The commands that an agent without a sandbox may run in its directory without permission."""

import re
from collections.abc import Iterator

_READING = {
    *("cat", "head", "tail", "wc", "grep", "sort", "cut", "ls", "pwd", "echo", "true", "diff"),
    *("git status", "git diff", "git log", "git show", "git ls-files"),
}
_EDITING = {"rm", "rmdir", "mv", "cp", "mkdir", "touch", "uniq", "tee", "git mv", "git rm"}
_IN_A_PRIVATE_COPY = {"git add", "git commit"}
"""Harmless only in a private copy: in the owner's checkout they change the history and index."""
_WIDENING = re.compile(
    r"--(out|o$|com|ext|files0|deref|pathspec-from|no-index|exec)|-[^-]*/|-[^-]*\.\."
)
"""Options that write elsewhere, run a program, follow links or read paths from a file."""
_WIDENING_FLAGS = {"sort": "oT", "grep": "R", "cp": "LHsl", "diff": "r", "ls": "L"}


def paths_used(words: list[str], is_private: bool) -> tuple[bool, list[str]] | None:
    """Whether the command edits, and every word that may be a path. None unless it is harmless."""
    length = 2 if words[0] == "git" else 1
    name, arguments = " ".join(words[:length]), words[length:]
    edits = name in _EDITING or (is_private and name in _IN_A_PRIVATE_COPY)
    options = [word for word in arguments if word.startswith("-")]
    flags = {flag for word in options if not word.startswith("--") for flag in word}
    widens = any(map(_WIDENING.match, options)) or flags & set(_WIDENING_FLAGS.get(name, ""))
    if widens or not (edits or name in _READING):
        return None
    # Staging counts as reading: `git add .` is usual, and changes none of the files.
    return name in _EDITING, list(_possible_paths(arguments))


def _possible_paths(arguments: list[str]) -> Iterator[str]:
    for word in arguments:
        if not word.startswith("-") or "/" in word.partition("=")[0]:
            yield word
        elif "=" in word:
            yield word.partition("=")[2]
