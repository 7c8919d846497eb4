"""The manual leaves nothing out, and points nowhere that doesn't exist."""

import os
import pkgutil
import re

import pytest

import mission_es
from mission_es.cli import COMMANDS, main
from mission_es.config.settings import Settings
from tests.acceptance.docs.manual import PAGES, ROOT, prose


def links(page):
    """Each link within the project, as a path from its root and an anchor."""
    for target in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield os.path.normpath(os.path.join(os.path.dirname(page), path)) if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def first_cells(page):
    """What a page's tables have as code in their first column."""
    cells = re.findall(r"^\| (.*?) \|", PAGES[page], re.MULTILINE)
    return {word for cell in cells for word in re.findall(r"`([\w-]+)", cell)}


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    for path, anchor in links(page):
        assert (ROOT / path).exists()
        assert not anchor or anchor in anchors(path)


def test_the_readme_leads_to_every_page():
    assert {path for path, _ in links("README.md")} >= PAGES.keys() - {"README.md"}


def test_the_settings_are_those_listed():
    assert first_cells("docs/settings.md") == Settings.model_fields.keys()


def test_every_command_is_listed_by_the_help(capsys):
    main(["--help"])
    assert re.findall(r"^  (\w+) +\w", capsys.readouterr().out, re.MULTILINE) == list(COMMANDS)


@pytest.mark.parametrize("name", mission_es.__all__)
def test_a_public_name_is_listed_and_explains_itself(name):
    assert name in first_cells("docs/workers.md")
    docstring = getattr(mission_es, name).__doc__
    assert docstring and not docstring.startswith(f"{name}(")  # as a dataclass makes one up


@pytest.mark.parametrize(
    ("input", "constant"),
    [
        ("title", "domain.text:MAX_TITLE"),
        ("goal", "domain.text:MAX_TEXT"),
        ("result", "domain.text:MAX_RESULT"),
        ("notes", "domain.decide.work:MAX_NOTES"),
        ("notes", "domain.decide.work:MAX_NOTES_CHARACTERS"),
        ("question", "domain.decide.work:MAX_QUESTION"),
        ("correction", "domain.decide.owner:MAX_CORRECTION"),
        ("correction", "domain.decide.owner:MAX_CORRECTIONS"),
        ("command", "domain.values:MAX_EVIDENCE"),
        ("plan", "app.plan_file:MAX_ITEMS"),
        ("plan", "app.plan_file:MAX_BATCH"),
        ("unit", "domain.units:MAX_UNIT"),
        ("texts of one decomposition", "domain.decide.decomposition:MAX_CHARACTERS"),
        ("`after`", "domain.decide.decomposition:MAX_PREREQUISITES"),
        ("`mission.toml`", "config.settings:MAX_FILE_BYTES"),
        ("file", "cli.terminal:MAX_INPUT_BYTES"),
        ("owner's request", "server.owner_api.guard:MAX_JSON_BYTES"),
        ("owner's request", "server.owner_api.guard:MAX_VALUES"),
        ("worker's request", "server.worker_api.problems:MAX_BODY"),
        ("worker's request", "server.worker_api.problems:MAX_VALUES"),
        ("export", "audit.export.hashed_lines:MAX_LINE"),
    ],
)
def test_a_stated_limit_is_the_real_one(input, constant):
    row = re.search(rf"^\| {input}.*", PAGES["docs/limits.md"], re.MULTILINE)[0]
    limit = pkgutil.resolve_name(f"mission_es.{constant}")
    assert f" {limit:,} " in row or f" {limit / 2**20:g} MiB" in row
