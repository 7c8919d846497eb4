"""Children in the forms that models and scripts really send."""

import json
from dataclasses import asdict

import pytest

from mission_es import Child
from mission_es.server.worker_api.children import parse
from tests.support.story import refused

PLAIN = {"title": "a", "description": "one\ntwo"}


@pytest.mark.parametrize(
    "raw",
    [
        [PLAIN],
        PLAIN,
        {"children": [PLAIN]},
        json.dumps([PLAIN]),
        [json.dumps(PLAIN)],
        json.dumps({"children": json.dumps([PLAIN])}),
        '[{"title": "a", "description": "one\ntwo"}]',
        [asdict(Child(**PLAIN)) | {"after": []}],
        [PLAIN | {"weight": "", "round_limit": "", "after": "", "fresh": ""}],
        [PLAIN | {"after": None, "fresh": None}],
    ],
)
def test_any_plain_way_to_say_it_gives_the_same_child(raw):
    assert parse(raw) == [Child(**PLAIN, after=[])]


@pytest.mark.parametrize(
    ("field", "sent", "meant"),
    [
        ("weight", "2", 2),
        ("fresh", "True", True),
        ("fresh", "false", False),
        ("after", "fix", ["fix"]),
        ("after", '["fix", "lint"]', ["fix", "lint"]),
        ("after", "[urgent] fix", ["[urgent] fix"]),
        ("unit", "", ""),
    ],
)
def test_a_field_may_come_as_text(field, sent, meant):
    assert getattr(parse([PLAIN | {field: sent}])[0], field) == meant


@pytest.mark.parametrize(
    ("raw", "saying"),
    [
        (7, "must be an array"),
        ("[{", "not valid JSON"),
        ([PLAIN, "b"], "Child 2 must be an object"),
        ([PLAIN | {"depends_on": ["b"]}], "unknown field 'depends_on'"),
        ([PLAIN | {"weight": "heavy"}], "weight of child 1"),
        ([PLAIN | {"fresh": "perhaps"}], "true or false"),
        ([PLAIN | {"after": [1]}], "array of titles"),
    ],
)
def test_what_is_unclear_is_refused_by_name(raw, saying):
    with refused("bad-input", saying):
        parse(raw)
