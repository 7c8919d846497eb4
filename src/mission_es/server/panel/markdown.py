"""Markdown as a tree of harmless elements, which the page builds without parsing any HTML.

Workers write these texts. So HTML stays text, an image becomes a link and is never loaded, and only
web and mail addresses are linked.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

MAX_CHARACTERS = 100_000
MAX_DEPTH = 50

Element = tuple[str, dict[str, str], list[Any]]
"""A tag, its attributes, and its children: elements and strings."""

_parser = MarkdownIt("commonmark", {"html": False, "maxNesting": MAX_DEPTH})
_parser.enable(["table", "strikethrough"])
_LINKED = re.compile(r"https?://|mailto:", re.IGNORECASE)


def parse(text: str) -> list[Element | str]:
    """Text that is nested too deeply, of which the parser would drop some, stays as written."""
    top: list[Element | str] = []
    parents = [top]
    for token in _flattened(_parser.parse(text)):
        if len(parents) >= MAX_DEPTH - 1:
            return [("pre", {}, [text])]
        if token.nesting > 0:
            children: list[Element | str] = []
            parents[-1] += _container(token, children)
            parents.append(children)
        elif token.nesting < 0:
            parents.pop()
        else:
            parents[-1] += _leaf(token)
    return top


def _flattened(tokens: Iterable[Token]) -> Iterator[Token]:
    for token in tokens:
        if token.type == "inline":
            yield from token.children or ()
        elif not token.hidden:  # the paragraphs of a tight list
            yield token


def _container(token: Token, children: list[Element | str]) -> list[Element | str]:
    match token.type:
        case "link_open":
            return _link(str(token.attrs["href"]), children)
        case "heading_open":
            return [("h5", {"dir": "auto"}, children)]
        case "ordered_list_open":
            return [("ol", {"start": str(token.attrs.get("start", 1))}, children)]
    return [(token.tag, {"dir": "auto"} if token.tag in ("p", "li", "td") else {}, children)]


def _leaf(token: Token) -> list[Element | str]:
    match token.type:
        case "code_inline":
            return [("code", {"dir": "ltr"}, [token.content])]
        case "fence" | "code_block":
            return [("pre", {}, [token.content.removesuffix("\n")])]
        case "softbreak" | "hardbreak" | "hr":  # lines stay lines, as a command printed them
            return [(token.tag, {}, [])]
        case "image":
            return _link(str(token.attrs["src"]), [f"[image: {token.content}]"])
    return [token.content] if token.content else []


def _link(address: str, children: list[Element | str]) -> list[Element | str]:
    """Any other address, such as a file's path, is shown after the link's words."""
    if not _LINKED.match(address):
        return [("span", {}, children), f" ({_parser.normalizeLinkText(address)})"]
    attributes = {"href": address, "title": address, "rel": "noreferrer", "target": "_blank"}
    return [("a", attributes, children)]
