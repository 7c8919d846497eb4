"""Answers in words, for the command line and the MCP tools alike."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from mission_es.domain.text import one_line

if TYPE_CHECKING:
    from mission_es.domain.view_types import CleaningView, DryRunView, LandingView, PlanItemView


def dry_run_lines(plan: DryRunView) -> list[str]:
    heading = f"{len(plan['items'])} missions, under one budget" if plan["each"] else plan["title"]
    return [heading, *_item_lines(plan["items"], "")]


def _item_lines(items: list[PlanItemView], prefix: str) -> Iterator[str]:
    for number, item in enumerate(items, 1):
        first = ", ".join(f"{prefix}{index + 1}" for index in item["after"])
        after = f"  (after {first})" if first else ""
        yield f"{'  ' * (1 + prefix.count('.'))}{prefix}{number} {item['title']}{after}"
        yield from _item_lines(item["items"], f"{prefix}{number}.")


def landing_line(landing: LandingView) -> str:
    id, branch = landing["id"], landing["branch"]
    if landing["url"]:
        return f"Mission {id} is pushed to {branch}. Its pull request: {landing['url']}"
    if landing["already"]:
        return f"{branch} has the work of mission {id} already."
    check = "The check passed on that commit." if landing["checked"] else "It has no check."
    return f"Mission {id} has landed on {branch} as {landing['commit'][:12]}. {check}"


def cleaning_lines(missions: list[CleaningView], dry_run: bool) -> list[str]:
    removed = "Would remove" if dry_run else "Removed"
    return [
        f'Kept {each["id"]} "{one_line(each["title"], 50)}": {each["kept"]}'
        if each["kept"]
        else f'{removed} the refs and files of {each["id"]} "{one_line(each["title"], 50)}"'
        for each in missions
    ] or ["There is nothing to clean."]
