"""The title of a goal, which may be a whole file with front matter, Markdown or JSON."""

import json
import re

from mission_es.domain.text import MAX_TITLE

_FRONT_MATTER = re.compile(r"\A\s*(---|\+\+\+)[ \t]*\n((?:.*\n)*?)(?:\1|\.\.\.)[ \t]*(?:\n|\Z)")
_FIELD = re.compile(r"^([\w-]+)[ \t]*[:=][ \t]*(.*)", re.MULTILINE)
_COMMENTS = re.compile(r"\A(?:\s*<!--.*?-->)+", re.DOTALL)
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
    try:
        document = json.loads(body) if body.lstrip().startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        document = None
    if document is None:
        candidates += _COMMENTS.sub("", body).split("\n", 50)[:50]
        candidates += (fields.get(key, "") for key in _TITLE_KEYS)
    else:
        candidates.append(_named_in(document, _MAX_JSON_DEPTH))
    lines = (each.strip().partition("\n")[0] for each in candidates)
    words = (line for line in lines if line.strip("-+=*_#{}[]|>~ ") and not line.startswith("```"))
    first = next(words, otherwise)
    return (re.sub(r"^#{1,6}\s+(.*?)(?:\s+#+)?$", r"\1", first[:MAX_TITLE])).strip()


def _named_in(document: object, depth: int) -> str:
    """Lists are not searched, since the title of one task is not that of them all."""
    if not isinstance(document, dict) or not depth:
        return ""
    names = [value for key in _TITLE_KEYS if isinstance(value := document.get(key), str)]
    names += (_named_in(value, depth - 1) for value in document.values())
    return next((name for name in names if name.strip()), "")
