"""Reading the owner's plan: a Markdown task list, or the JSON that `task decompose` takes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from textwrap import dedent

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from mission_es.domain import text
from mission_es.domain.decide import new_node
from mission_es.domain.decide.plan import PlanItem, count
from mission_es.domain.goals import without_front_matter
from mission_es.domain.refusal import Refusal
from mission_es.domain.requests import Child

TITLE_LENGTH = 200
MAX_DEPTH = 40
MAX_BATCH = 200
MAX_ITEMS = 10_000
_LISTS = ("bullet_list", "ordered_list")
_CHECKBOX = re.compile(r"\[([ xX]?)\](?:\s+|$|(?![(\[:]))")
_MARKER = re.compile(r"^\s*(?:[-*+]|\d+[.)])\s+")
_NUMBERED_TASK = re.compile(r"(?:[*`\[]|P\] *)*T\d{3,}[a-z]?\b")
"""How spec-kit begins a task. Those run in order, except for neighbours marked `[P]`."""
_NUMBERED_HEADING = re.compile(r"\W*(phase|step|stage)\s+\w+", re.IGNORECASE)
_CRITERIA = re.compile(r"checklist|criteria|definition of done", re.IGNORECASE)
"""Beside numbered tasks, such a section says how to judge them. The root has it in its goal."""
_JSON = re.compile(r'\s*(```(json)?\s*)?(\[\s*[{\]]|\{\s*["}])')
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


@dataclass(slots=True, eq=False)
class _Entry:
    """A heading or a list item, with what is under it."""

    title: str
    text: list[str] = field(default_factory=list)
    entries: list["_Entry"] = field(default_factory=list)
    heading_level: int | None = None
    in_order: bool = False
    ticked: bool = False


def parse(source: str) -> list[PlanItem]:
    """The open items of a plan. It is refused if it has none."""
    source = re.sub(r"\r\n?", "\n", text.required(source, "plan")).removeprefix("\ufeff")
    if _JSON.match(source):
        items = _from_json(source)
    else:
        # Text that was pasted from a web page has no-break spaces, which Markdown takes for words.
        source = _COLOURS.sub("", source.replace("\u00a0", " "))
        items = _Markdown(without_front_matter(source)).items()
    if not items:
        raise Refusal(
            "no-children", "The plan has no open item; write each as a line like `- [ ] Do this`."
        )
    if count(items) > MAX_ITEMS:
        raise Refusal("too-large", f"A plan has {MAX_ITEMS:,} items at most; split it.")
    return items


def check_batch(items: Sequence[PlanItem]) -> None:
    """Refuse a plan whose top items can't each be a mission."""
    if len(items) > MAX_BATCH:
        raise Refusal("too-large", f"A batch has {MAX_BATCH} missions at most; split the plan.")
    if any(item.child.after for item in items):
        raise Refusal("bad-after", "Missions can't run `after` each other; leave out --each.")


def _from_json(source: str) -> list[PlanItem]:
    from mission_es.server.worker_api.children import parse as parse_children

    children = parse_children(source)
    places: dict[str, list[int]] = {}
    for index, child in enumerate(children):
        try:
            title, _ = text.identity(*new_node.title_and_description(child))
        except Refusal as refusal:
            raise Refusal(refusal.code, f"Item {index + 1}: {refusal.message}") from None
        places.setdefault(title, []).append(index)
    after: dict[int, list[int]] = {index: [] for index in range(len(children))}
    for index, child in enumerate(children):
        for title in child.after:
            others = [n for n in places.get(text.identity(title, "")[0], ()) if n != index]
            if not others:
                raise Refusal(
                    "bad-after",
                    f'`after` of item {index + 1} names "{text.one_line(title, 80)}", which is not '
                    "the title of another item; spell the titles alike.",
                )
            after[index] = sorted({*after[index], *others})
    try:
        TopologicalSorter(after).prepare()
    except CycleError:
        raise Refusal(
            "bad-after", "The items run `after` each other in a circle; let one go first."
        ) from None
    return [PlanItem(child, after=after[index]) for index, child in enumerate(children)]


class _Markdown:
    """If the file has checkboxes, only those are tasks, and other bullets are part of the text."""

    def __init__(self, source: str) -> None:
        self._lines = source.split("\n")
        # The parser drops what is nested deeper, so this must be beyond any plan that is accepted.
        parser = MarkdownIt("commonmark", {"maxNesting": 2 * MAX_DEPTH + 8}).disable("inline")
        self._tree = SyntaxTreeNode(parser.parse(source))
        self._has_checkboxes = any(
            _CHECKBOX.match(_first_paragraph(node))
            for node in self._tree.walk()
            if node.type == "list_item"
        )

    def items(self) -> list[PlanItem]:
        top = _Entry("", heading_level=0)
        open_headings = [top]
        for block in self._tree.children:
            if block.type == "heading":
                title, level = block.children[0].content, int(block.tag[1])
                while (open_headings[-1].heading_level or 0) >= level:
                    open_headings.pop()
                box = _CHECKBOX.match(title)
                heading = _Entry(title[box.end() if box else 0 :], heading_level=level)
                heading.ticked = bool(box and box[1].strip())
                heading.in_order = bool(_NUMBERED_HEADING.match(title))
                open_headings[-1].entries.append(heading)
                open_headings.append(heading)
            else:
                self._add(open_headings[-1], block)
        if _has_numbered_task(top):
            _criteria_to_text(top)
        # A heading over everything is the document's title, and no group of tasks.
        while len(found := _open(top.entries)) == 1 and found[0].heading_level:
            top = found[0]
        return _items(top, "\n\n".join(top.text))

    def _add(self, parent: _Entry, block: SyntaxTreeNode) -> None:
        if block.type == "blockquote" and self._has_task(block):
            for inner in block.children:
                self._add(parent, inner)
        elif block.type not in _LISTS:
            if block.type != "hr" and not self._source(block).lstrip().startswith("<!--"):
                parent.text.append(self._source(block))
        else:
            for item in block.children:
                if self._has_task(item):
                    parent.entries.append(self._entry(item, block.type == "ordered_list"))
                else:
                    parent.text.append(self._source(item))

    def _entry(self, item: SyntaxTreeNode, is_numbered: bool) -> _Entry:
        words = _first_paragraph(item)
        box = _CHECKBOX.match(words)
        entry = _Entry(words[box.end() if box else 0 :].strip())
        entry.ticked = bool(box and box[1].strip())
        entry.in_order = is_numbered or bool(_NUMBERED_TASK.match(entry.title))
        for block in item.children[bool(words) :]:
            self._add(entry, block)
        if self._has_checkboxes and not box:
            entry.heading_level = 7  # a label for the tasks under it, and no task itself
        return entry

    def _has_task(self, node: SyntaxTreeNode) -> bool:
        paragraphs = (_first_paragraph(each) for each in node.walk() if each.type == "list_item")
        return any(map(_CHECKBOX.match, paragraphs) if self._has_checkboxes else paragraphs)

    def _source(self, node: SyntaxTreeNode) -> str:
        assert node.map
        return dedent("\n".join(self._lines[slice(*node.map)])).strip("\n")


def _first_paragraph(item: SyntaxTreeNode) -> str:
    first = item.children[0] if item.children else None
    return first.children[0].content if first and first.type == "paragraph" else ""


def _has_numbered_task(entry: _Entry) -> bool:
    return bool(_NUMBERED_TASK.match(entry.title)) or any(map(_has_numbered_task, entry.entries))


def _criteria_to_text(parent: _Entry) -> None:
    for entry in list(parent.entries):
        if not entry.heading_level:
            continue
        if _CRITERIA.search(entry.title) and not (entry.in_order or _has_numbered_task(entry)):
            parent.entries.remove(entry)
            parent.text.append("\n".join(_outline(entry)))
        else:
            _criteria_to_text(entry)


def _outline(entry: _Entry) -> Iterator[str]:
    yield entry.title if entry.heading_level else f"- {entry.title}"
    yield from entry.text
    for inner in entry.entries:
        yield from _outline(inner)


def _open(entries: Sequence[_Entry]) -> list[_Entry]:
    """Leaves out what is ticked, blank items, and headings with nothing open under them."""
    return [
        entry
        for entry in entries
        if not entry.ticked and ((entry.title and not entry.heading_level) or _open(entry.entries))
    ]


def _items(parent: _Entry, context: str, depth: int = 1) -> list[PlanItem]:
    if depth > MAX_DEPTH:
        raise Refusal("depth-exceeded", f"The plan is nested more than {MAX_DEPTH} deep.")
    entries, items = _open(parent.entries), []
    for entry, after in zip(entries, _prerequisites(entries), strict=True):
        words = entry.title or "Untitled"
        title = text.one_line(_MARKER.sub("", words.partition("\n")[0]), TITLE_LENGTH)
        description = "\n\n".join([words, *entry.text])
        below = _items(entry, description, depth + 1)
        items.append(PlanItem(Child(title, description, context or None), below, after))
    return items


def _prerequisites(entries: Sequence[_Entry]) -> Iterator[list[int]]:
    """Entries that are in order form steps, and each step waits for the one before it."""
    before: list[int] = []
    step: list[int] = []
    step_is_parallel = False
    for index, entry in enumerate(entries):
        if not entry.in_order:
            # Under spec-kit's phases, a heading such as "Implementation" follows "Tests".
            first_task = next(iter(_open(entry.entries)), None)
            if not (entry.heading_level and first_task and _NUMBERED_TASK.match(first_task.title)):
                yield []
                continue
        is_parallel = "[P]" in entry.title
        if not (is_parallel and step_is_parallel):
            before, step = step, []
        step.append(index)
        step_is_parallel = is_parallel
        yield before
