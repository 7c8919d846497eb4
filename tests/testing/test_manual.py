"""The manual's snippets, run."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.testing.test_command import NIGHT, run_pytest

MANUAL = (Path(__file__).parents[2] / "docs" / "replay.md").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def night(tmp_path):
    shutil.copy(NIGHT, tmp_path / "night.jsonl")


def test_each_python_snippet_is_a_test_that_passes(tmp_path):
    snippets = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
    for number, snippet in enumerate(snippets):
        (tmp_path / f"test_{number}.py").write_text(snippet)
    assert f"\n{len(snippets)} passed" in run_pytest(tmp_path).stdout


def test_the_what_if_prints_what_the_manual_shows(mission):
    command, output = re.search(
        r"```console\n\$ mission (.*?)\n(.*?)```", MANUAL, re.DOTALL
    ).groups()
    assert mission(*shlex.split(command)).stdout == output
