"""The state diagram and the table of causes in docs/concepts.md agree with the code."""

import re
from pathlib import Path
from typing import get_args

from mission_es.domain.state import STATUS
from mission_es.domain.transitions import NODE
from mission_es.domain.values import Cause

CONCEPTS = (Path(__file__).parents[2] / "docs" / "concepts.md").read_text(encoding="utf-8")


def test_the_state_diagram_draws_exactly_the_legal_transitions():
    drawn = re.findall(r"^ +(\w+) --> (\w+)", CONCEPTS, re.MULTILINE)
    moves = {(STATUS[a], STATUS[b]) for a, row in NODE.items() for b in row.values()}
    assert sorted(drawn) == sorted((a, b) for a, b in moves if a != b)


def test_every_cause_of_taking_back_is_explained():
    section = CONCEPTS.partition("## Taking work back")[2]
    assert set(re.findall(r"^\| `([\w-]+)` \|", section, re.MULTILINE)) == set(get_args(Cause))
