"""Units of several paths, and units that a node keeps while its unmerged edits wait."""

import pytest

from mission_es.domain import events as e
from mission_es.domain.decide import recovery, work
from tests.support.story import MINUTE, OWNER, WORKSPACE, Story, child, refused


def test_a_unit_of_several_paths_waits_for_each_and_holds_all(story):
    code, tests = story.mission(unit="src/a.py"), story.mission(unit="tests")
    feature = story.mission(unit=["src", "tests/test_a.py"])
    assert story.admit() == [code, tests]

    story.submit(code)
    assert story.admit() == [] and story.waiting(feature)["holder"] == tests.id
    story.submit(tests)
    assert story.admit() == [feature]
    others = [story.mission(unit=unit) for unit in ("src/b.py", "tests", "tests/test_b.py")]
    assert story.admit() == others[2:]


def test_a_list_of_paths_has_one_form_and_is_inherited(story):
    root = story.mission(unit=["./a/", "a/b", " ", "c", "a"])
    inheriting, one, none = story.split(root, "x", child("y", unit=["d"]), child("z", unit=[]))

    assert root.unit == inheriting.unit == ("/project/a", "/project/c")
    assert (one.unit, none.unit) == ("/project/d", None)
    with refused("bad-input"):
        story.mission(unit=["a", 1])
    with refused("too-large"):
        story.mission(unit=[str(number) for number in range(33)])


def test_a_unit_whose_paths_are_taken_in_turns_reserves_them():
    story = Story(reserve_after_ms=MINUTE)
    first, both = story.mission(unit="a"), story.mission(unit=["a", "b"])
    assert story.admit() == [first]
    story.wait(MINUTE)
    later = story.mission(unit="b")

    assert story.admit() == [] and story.reason(later) == "aging"
    story.submit(first)
    assert story.admit() == [both]


def asking(story, has_edits=True):
    """An older node that is not ready yet, and one in the same unit that asks a question."""
    older = story.mission(unit="src")
    story.lose(older, "spawn-failed")
    node = story.mission(unit="src/a.py", created={"workspace": WORKSPACE})
    story.act(work.ask, node, "Which?", "The first.", story.now)
    if has_edits:
        story.record(node, [e.WorkSaved(node=node.id, attempt=1, ref="refs/a", commit="a")])
    story.release(node)
    return older, node


def answer(story, node):
    story.record(node, [e.Answered(node=node.id, text="The second.", by=OWNER)])


@pytest.mark.parametrize("has_edits", [True, False])
def test_a_node_that_waits_for_an_answer_keeps_its_unit_if_it_has_unmerged_edits(story, has_edits):
    older, _ = asking(story, has_edits)

    assert story.wait(MINUTE) == ([] if has_edits else [older])


def test_once_answered_it_goes_before_those_that_waited_for_its_unit():
    story = Story(reserve_after_ms=MINUTE)
    older, node = asking(story)
    story.wait(MINUTE)
    story.wait(2 * MINUTE)
    assert older.reserved and story.waiting(older)["holder"] == node.id

    answer(story, node)
    assert story.admit() == [node]


def test_a_paused_mission_keeps_no_unit_and_waits_its_turn_afterwards(story):
    older, node = asking(story)
    story.record(node, recovery.pause_mission(node.mission, e.Paused(cause="owner", reason="No.")))
    assert story.wait(MINUTE) == [older]

    story.record(node, [e.Resumed(by=OWNER)])
    answer(story, node)
    assert story.admit() == []
    story.submit(older)
    assert story.admit() == [node]


def test_a_log_in_which_another_worker_took_a_kept_unit_still_folds(story):
    older, node = asking(story)
    taken = e.Dispatched(node=older.id, attempt=2, weight=1, load=0, capacity=64)
    story.record(older, [taken])

    answer(story, node)
    assert story.admit() == [] and story.waiting(node)["holder"] == older.id
