"""Markdown as a tree of harmless elements, which the page builds without parsing any HTML.

Workers write these texts. So HTML stays text, an image becomes a link and is never loaded, and only
web and mail addresses are linked.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

MAX_CHARACTERS = 100_000
MAX_DEPTH = 50
# A short text can grow a thousandfold: tables fill in missing cells, and links repeat an address.
MAX_BLOCK_TOKENS = 50_000
MAX_ADDRESS_CHARACTERS = 2 * MAX_CHARACTERS

Element = tuple[str, dict[str, str], list[Any]]
"""A tag, its attributes, and its children: elements and strings."""


class _TooLargeError(Exception):
    pass


def _limit_size(state: StateBlock, *_: object) -> bool:
    """A rule of the parser that matches nothing. It runs before each block."""
    if len(state.tokens) > MAX_BLOCK_TOKENS:
        raise _TooLargeError
    return False


_parser = MarkdownIt("commonmark", {"html": False, "maxNesting": MAX_DEPTH})
_parser.enable(["table", "strikethrough"])
_parser.block.ruler.before("table", "limit_size", _limit_size)
_LINKED = re.compile(r"https?://|mailto:", re.IGNORECASE)


def parse(text: str) -> list[Element | str]:
    """Text that grows too large, or so deep that the parser would drop some, stays as written."""
    try:
        return _tree(_parser.parse(text))
    except _TooLargeError:
        return [("pre", {}, [text])]


def _tree(tokens: list[Token]) -> list[Element | str]:
    if len(tokens) > MAX_BLOCK_TOKENS:
        raise _TooLargeError
    top: list[Element | str] = []
    parents, addresses = [top], 0
    for token in _flattened(tokens):
        addresses += sum(len(str(token.attrs.get(name, ""))) for name in ("href", "src"))
        if len(parents) >= MAX_DEPTH - 1 or addresses > MAX_ADDRESS_CHARACTERS:
            raise _TooLargeError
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
