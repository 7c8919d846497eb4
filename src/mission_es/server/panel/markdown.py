"""Markdown as a tree of harmless elements, which the page builds without parsing any HTML.

Workers write these texts. So HTML stays text, an image becomes a link and is never loaded, and only
web and mail addresses are linked.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

MAX_CHARACTERS = 100_000
MAX_DEPTH = 50
# A short text can grow a thousandfold, since tables fill in missing cells.
MAX_BLOCK_TOKENS = 50_000

Element = tuple[str, dict[str, str], list[Any]]
"""A tag, its attributes, and its children: elements and strings."""


class _TooLargeError(Exception):
    pass


def _limit_size(state: StateBlock, *_: object) -> bool:
    """A rule of the parser that matches nothing. It runs before each block."""
    if len(state.tokens) > MAX_BLOCK_TOKENS:
        raise _TooLargeError
    return False


_PART_OF_A_NAME = re.compile(r"__+|(?<=[\w/.])\*+(?=[\w/]|\.\w)", re.ASCII)


def _keep_names(state: StateInline, silent: bool) -> bool:
    """A rule of the parser: the marks in `__init__.py` or `src/*/test_*.py` are no emphasis."""
    if found := _PART_OF_A_NAME.match(state.src, state.pos):
        state.pending += "" if silent else found[0]
        state.pos = found.end()
    return bool(found)


_parser = MarkdownIt("commonmark", {"html": False, "maxNesting": MAX_DEPTH})
_parser.enable(["table", "strikethrough"])
_parser.disable("reference")  # it would hide a line such as "[P1]: price.py"
_parser.block.ruler.before("table", "limit_size", _limit_size)
_parser.inline.ruler.before("emphasis", "keep_names", _keep_names)
_LINKED = re.compile(r"https?://|mailto:", re.IGNORECASE)


def parse(text: str) -> list[Element | str]:
    """Text that grows too large, or of which the parser would drop some, stays as written."""
    with suppress(_TooLargeError):
        tokens = _parser.parse(text)
        if not _has_surplus_cells(text, tokens):
            return _tree(tokens)
    return [("pre", {}, [text])]


def _has_surplus_cells(text: str, tokens: list[Token]) -> bool:
    """The parser cuts a table's row at the header's width, as after a `||` in a command."""
    lines, unparsed = re.split(r"\r\n?|\n", text), 0
    for token in tokens:
        if token.type == "tr_open" and token.map:
            row = lines[token.map[0]].lstrip("> \t").rstrip("| \t").removeprefix("|")
            unparsed = len(re.split(r"(?<!\\)\|", row))
        elif token.type in ("th_open", "td_open"):
            unparsed -= 1
        elif token.type == "tr_close" and unparsed > 0:
            return True
    return False


def _tree(tokens: list[Token]) -> list[Element | str]:
    if len(tokens) > MAX_BLOCK_TOKENS:
        raise _TooLargeError
    top: list[Element | str] = []
    parents = [top]
    for token in _flattened(tokens):
        if len(parents) >= MAX_DEPTH - 1:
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
