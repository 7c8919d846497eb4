"""Parsing the children of a decomposition from JSON, tolerating the mistakes that models make."""

import dataclasses
import json
import re
from typing import Any

from mission_es.domain.refusal import Refusal
from mission_es.domain.requests import Child
from mission_es.server.worker_api.bodies import check_shape
from mission_es.server.worker_api.problems import MAX_VALUES

_FIELDS = [field.name for field in dataclasses.fields(Child)]
_FENCED = re.compile(r"```\w*\n(.*)```", re.DOTALL)
_FLAGS = {"true": True, "false": False, "": False}


def parse(raw: object) -> list[Child]:
    """A list of objects; or one object, or `{"children": [...]}`; or any of these as a string."""
    raw = _unwrapped(raw)
    if isinstance(raw, dict):
        raw = _unwrapped(raw["children"]) if "children" in raw else [raw]
    if raw is None:
        return []
    if not isinstance(raw, list):
        raise Refusal(
            "bad-input",
            f"`children` must be an array of {{title, description}} objects, not {raw!r:.40}.",
        )
    return [_child(_unwrapped(item), number) for number, item in enumerate(raw, 1)]


def _unwrapped(raw: object) -> Any:
    """Parse JSON that was sent as a string, perhaps in a code fence. Leave anything else."""
    if not isinstance(raw, str):
        return raw
    text = fenced[1] if (fenced := _FENCED.fullmatch(raw.strip())) else raw
    if not text.lstrip().startswith(("[", "{")):
        return raw
    check_shape(text.encode(errors="replace"), MAX_VALUES)
    try:
        return json.loads(text, strict=False)
    except ValueError as error:
        place = getattr(error, "pos", 0)
        near = " ".join(text[max(0, place - 20) : place + 20].split())
        raise Refusal(
            "bad-input", f"`children` is not valid JSON: {error}, near {near!r}."
        ) from None


def _child(raw: object, number: int) -> Child:
    if not isinstance(raw, dict):
        raise Refusal("bad-input", f"Child {number} must be an object with title and description.")
    if unknown := [key for key in raw if key not in _FIELDS]:
        raise Refusal(
            "bad-input",
            f"Child {number} has the unknown field {unknown[0]!r:.60}; use {', '.join(_FIELDS)}.",
        )
    fields: dict[str, Any] = {"title": "", "description": ""} | raw
    child, weight = Child(**fields), fields.get("weight")
    try:
        child.weight = float(weight) if weight is not None and weight != "" else None
    except (TypeError, ValueError, OverflowError):
        raise Refusal("bad-input", f"The weight of child {number} must be a number.") from None
    child.round_limit = child.round_limit or None
    if isinstance(child.unit, str) and child.unit.lstrip().startswith(('["', "[]")):
        child.unit = _unwrapped(child.unit)
    child.after = _titles(child.after, number)
    fresh = _FLAGS.get(str(child.fresh or "").lower())
    if fresh is None or not isinstance(child.profile, str | None):
        raise Refusal(
            "bad-input", f"In child {number}, `fresh` is true or false, `profile` a name."
        )
    child.fresh = fresh
    return child


def _titles(raw: object, number: int) -> list[str]:
    if isinstance(raw, str) and raw.lstrip().startswith(('["', "[]")):
        raw = _unwrapped(raw)
    titles = [raw] if isinstance(raw, str) and raw else raw or []
    if not isinstance(titles, list) or not all(isinstance(title, str) for title in titles):
        raise Refusal("bad-input", f"`after` of child {number} must be an array of titles.")
    return titles
