"""The chaos run in small, with each kind of fault once."""

from dataclasses import replace

import pytest

from tests.acceptance.chaos.ledger import Entry
from tests.acceptance.chaos.storm import Storm

pytestmark = [pytest.mark.slow, pytest.mark.timeout(400), pytest.mark.xdist_group("storm")]


def test_nothing_is_lost_doubled_or_charged_in_a_storm_on_postgresql(own_postgres, tmp_path):
    faults = [
        "lose_a_commit",
        "kill",
        "lose_a_commits_answer",
        "kill_postgres",
        "freeze_until_replaced",
        "freeze",
        "cut_off_until_replaced",
    ]
    storm = Storm(tmp_path, own_postgres, missions=42, faults=faults, seed=1)
    assert storm.run() == []
    assert len(storm.evidence.events("engine-started")) >= 4


@pytest.fixture(scope="module")
def on_sqlite(tmp_path_factory):
    faults = ["kill", "freeze", "terminate", "freeze_past_the_stale_window"]
    storm = Storm(tmp_path_factory.mktemp("storm"), None, missions=32, faults=faults, seed=1)
    return storm.run(), storm.evidence


def test_nothing_is_lost_doubled_or_charged_in_a_storm_on_sqlite(on_sqlite):
    problems, evidence = on_sqlite
    assert problems == []
    assert evidence.charges and len(evidence.events("engine-started")) == 3
    assert len(evidence.missions("isolated")) > len(evidence.missions("confined")) > 0
    assert all(evidence.verdicts(cause)[cause] for cause in ("stalled", "hung"))


def without(name):
    return lambda seen: {"records": [r for r in seen.records if r.event.name != name]}


@pytest.mark.parametrize(
    ("falsify", "problem"),
    [
        (without("corrected"), "lost: Receipt"),
        (without("noted"), "lost: ("),
        (without("reclaimed"), "no verdict"),
        (without("created"), "not confined"),
        (without("failed"), "not ended as planned"),
        (lambda seen: {"records": seen.records * 2}, "twice: result"),
        (lambda seen: {"entries": [*seen.entries, Entry("a", 2, "overlapped")]}, "two live"),
        (lambda seen: {"entries": seen.written("began")}, "charged without a fault"),
    ],
)
def test_the_checker_finds_each_broken_promise(on_sqlite, falsify, problem):
    _, evidence = on_sqlite
    found = replace(evidence, **falsify(evidence)).problems()
    assert any(each.startswith(problem) for each in found)
