"""The state diagram in docs/concepts.md, and the docstring of `Cause`, agree with the code."""

import inspect
import re
from pathlib import Path
from typing import get_args

from mission_es.domain import values
from mission_es.domain.state import STATUS
from mission_es.domain.transitions import NODE
from mission_es.domain.values import Cause

CONCEPTS = (Path(__file__).parents[2] / "docs" / "concepts.md").read_text(encoding="utf-8")


def test_the_state_diagram_draws_exactly_the_legal_transitions():
    drawn = re.findall(r"^ +(\w+) --> (\w+)", CONCEPTS, re.MULTILINE)
    moves = {(STATUS[a], STATUS[b]) for a, row in NODE.items() for b in row.values()}
    assert sorted(drawn) == sorted((a, b) for a, b in moves if a != b)


def test_every_cause_of_taking_back_is_explained():
    docstring = inspect.getsource(values).partition("Why an attempt was taken back")[2]
    explained = re.findall(r"^([\w-]+)  +\w", docstring.partition('"""')[0], re.MULTILINE)
    assert explained == list(get_args(Cause))
