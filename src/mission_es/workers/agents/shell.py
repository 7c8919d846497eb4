"""Split a shell command into the simple commands that it runs, where that can be done for sure."""

import re
import shlex

_TOKEN = re.compile(
    r"""[ \t]*+(?:
        (?P<separator>&&|\|\||[;|\n])
      | (?:2>&1|[12]?>[ ]?/dev/null)(?=[ \t\n;|]|&&|\Z)
      | (?P<word>(?:[\w@%+=:,./*?\[\]~-]++|'[^']*+'|"[^"$`\\!]*+")++)
    )""",
    re.VERBOSE,
)


def simple_commands(line: str) -> list[list[str]] | None:
    """The words of each command in `line`.

    None if it holds anything but plain words, quotes and separators: a substitution, a
    redirection or a subshell could run or change more than its words show.
    """
    commands: list[list[str]] = [[]]
    line, at = line.strip(" \t\n"), 0
    while at < len(line):
        token = _TOKEN.match(line, at)
        if token is None:
            return None
        if token["separator"]:
            commands.append([])
        elif token["word"]:
            commands[-1] += shlex.split(token["word"])
        at = token.end()
    return [words for words in commands if words] or None
