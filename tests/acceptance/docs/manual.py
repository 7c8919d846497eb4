"""The pages of the manual, and the snippets in them."""

import re
import textwrap
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[3]
PAGES = {
    str(path.relative_to(ROOT)): path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md")))
}
MODULES = {
    str(path.relative_to(ROOT)): path.read_text(encoding="utf-8")
    for path in sorted(ROOT.glob("src/**/*.py"))
}
"""The manual points to their docstrings, so the examples in those are snippets too."""
_FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


class Snippet(NamedTuple):
    place: str
    code: str


def snippets(*languages, page=None):
    return [
        Snippet(f"{name}:{text.count(chr(10), 0, found.start()) + 1}", textwrap.dedent(found[2]))
        for name, text in (PAGES | MODULES).items()
        for found in _FENCED.finditer(text)
        if found[1] in languages and page in (None, name)
    ]


def prose(page):
    return _FENCED.sub("", PAGES[page])
