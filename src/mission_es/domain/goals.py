"""The title of a goal, which may be a whole file with front matter, Markdown or JSON."""

import json
import re
from collections.abc import Iterator

from mission_es.domain.text import MAX_TITLE

_FRONT_MATTER = re.compile(r"\A\s*(---|\+\+\+)[ \t]*\n((?:.*\n)*?)(?:\1|\.\.\.)[ \t]*(?:\n|\Z)")
_FIELD = re.compile(r"^([\w-]+)[ \t]*[:=][ \t]*(?:[>|][-+]?\n[ \t]+)?(.*)", re.MULTILINE)
_COMMENTS = re.compile(r"\A(?:\s*<!--.*?-->)+", re.DOTALL)
_JSON = re.compile(r'\s*(?:(?:```(?:json\w?)?|//.*)\n\s*){0,20}(?=\{\s*["}/]|\[\s*[{\]])')
_JSON_TEXT = re.compile(r'"(\w+)"\s*:\s*"([^"\n]*)"')
_MARKUP = re.compile(
    r"^\s*(?:[-*+]\s+\[[ xX]\]\s|<(?:h\d|p|div)\b[^>]*>|</?\w+>\s*$|\[?!\[.*\)\s*$)"
    r"|</(?:h\d|p|div)>\s*$"
)
"""A checkbox, the HTML around a line, or a line of images."""
_TITLE_KEYS = ("title", "name", "project", "projectName", "summary", "goal", "description")
_MAX_JSON_DEPTH = 3


def without_front_matter(source: str) -> str:
    found = _FRONT_MATTER.match(source)
    return source[found.end() :] if found and _FIELD.search(found[2]) else source


def title(goal: str, otherwise: str = "Untitled goal") -> str:
    """Its `title` field or its first line of words. `otherwise` is for a goal with neither."""
    body = without_front_matter(goal)
    fields = {k: v.strip().strip("\"'") for k, v in _FIELD.findall(goal[: len(goal) - len(body)])}
    candidates = [fields.get("title", "")]
    if start := _JSON.match(body):
        candidates.append(_json_title(body[start.end() :]))
    else:
        lines = _COMMENTS.sub("", body).split("\n", 50)[:50]
        candidates += (_MARKUP.sub("", line[:MAX_TITLE]) for line in _outside_code(lines))
        candidates += (fields.get(key, "") for key in _TITLE_KEYS)
    first_lines = (each.strip().partition("\n")[0] for each in candidates)
    first = next((line for line in first_lines if line.strip("-+=*_#{}[]|>~ ")), otherwise)
    return (re.sub(r"^#{1,6}\s+(.*?)(?:\s+#+)?$", r"\1", first[:MAX_TITLE])).strip()


def _outside_code(lines: list[str]) -> Iterator[str]:
    in_code = False
    for line in lines:
        if line.lstrip().startswith("```"):
            in_code = not in_code
        elif not in_code:
            yield line


def _json_title(source: str) -> str:
    try:
        return _named_in(json.JSONDecoder().raw_decode(source)[0], _MAX_JSON_DEPTH)
    except (ValueError, RecursionError):  # as people write it, with comments or trailing commas
        named = dict(reversed(_JSON_TEXT.findall(source[:10_000].partition("[")[0])))
        return _named_in(named, 1)


def _named_in(document: object, depth: int) -> str:
    """Lists are not searched, since the title of one task is not that of them all."""
    if not isinstance(document, dict) or not depth:
        return ""
    names = [value for key in _TITLE_KEYS if isinstance(value := document.get(key), str)]
    names += (_named_in(value, depth - 1) for value in document.values())
    return next((name for name in names if name.strip()), "")
