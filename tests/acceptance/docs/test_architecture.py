"""The files and functions through which the maintainers' pages lead their reader exist."""

import re

from tests.acceptance.docs.manual import ROOT, prose

PAGE = prose("docs/architecture.md") + prose("CONTRIBUTING.md").partition("## Changing")[0]
PACKAGE = ROOT / "src" / "mission_es"


def test_every_file_that_it_names_exists():
    paths = set(re.findall(r"`([\w/]+\.(?:py|js))`", PAGE))
    assert len(paths) > 20
    assert [p for p in paths if not ((PACKAGE / p).exists() or (ROOT / p).exists())] == []


def test_every_step_names_something_that_its_file_defines():
    steps = re.findall(r"^\| `([\w/]+\.(?:py|js))`: ([^|]+)\|", PAGE, re.MULTILINE)
    assert len(steps) > 5
    missing = [
        (path, name)
        for path, names in steps
        for name in re.findall(r"`(\w+)`", names)
        if not re.search(rf"(def|class|function) {name}\b", (PACKAGE / path).read_text("utf-8"))
    ]
    assert missing == []
