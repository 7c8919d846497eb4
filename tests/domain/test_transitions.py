"""The transition tables: complete, enforced by the fold, and right in their rarer corners."""

from typing import get_args

import pytest

from mission_es.domain import events as e
from mission_es.domain import transitions as t
from mission_es.domain.decide import owner, retry, work
from mission_es.domain.evolve import BrokenLog
from mission_es.domain.state import STATUS


@pytest.mark.parametrize(
    ("table", "states", "triggers"),
    [
        (t.NODE, t.NodeState, t.NodeTrigger),
        (t.ATTEMPT, t.AttemptState, t.AttemptTrigger),
        (t.MISSION, t.MissionState, t.MissionTrigger),
    ],
)
def test_every_state_has_a_row_and_can_be_reached(table, states, triggers):
    assert set(table) == set(get_args(states))
    assert {trigger for row in table.values() for trigger in row} == set(get_args(triggers))
    reached = [get_args(states)[0]]
    for state in reached:
        reached += set(table[state].values()) - set(reached)
    assert set(reached) == set(table)


def test_every_state_of_a_node_is_shown_as_a_status():
    assert set(STATUS) == set(t.NODE)


def ask(story, node):
    story.record(node, work.ask(node, story.claim(node), "Which?", "The first.", story.now))


@pytest.mark.parametrize("answered_first", [True, False])
def test_a_question_outlasts_the_retry_of_a_child(story, answered_first):
    root = story.mission()
    [child] = story.split(root, "child")
    story.record(child, work.give_up(child, story.claim(child), "No.", ended=True))
    ask(story, root)
    story.owner(retry.retry, child)
    assert (root.state, root.status) == ("blocked-asking", "blocked")
    steps = [lambda: story.owner(owner.answer, root, "The second."), lambda: story.submit(child)]
    first, second = steps if answered_first else steps[::-1]
    first()
    assert root.state == ("blocked" if answered_first else "asking")
    second()
    assert (root.state, root.question) == ("ready", None)


def test_a_proposal_outlasts_a_question_of_its_review(story):
    root = story.mission(created={"check": "make test"})
    story.submit(root, "Mended.")
    ask(story, root)
    assert (root.state, root.status) == ("review-asking", "ready")
    story.owner(owner.answer, root, "The second.")
    assert (root.state, root.proposal) == ("proposed", "Mended.")


def test_the_fold_refuses_a_move_that_no_table_has(story):
    asking, running, unread = (story.mission(title) for title in "abc")
    ask(story, asking)
    story.record(asking, [e.Released(node=asking.id, attempt=1)])
    story.claim(running)
    story.submit(unread)
    dispatched = e.Dispatched(node=asking.id, attempt=2, weight=1, load=0, capacity=1)
    for node, event, complaint in [
        (asking, dispatched, "node .* is asking"),
        (running, e.Abandoned(node=running.id, attempt=1), "attempt 1 .* is open"),
        (unread, e.Archived(by="owner"), "mission .* is ended"),
    ]:
        with pytest.raises(BrokenLog, match=complaint):
            story.record(node, [event])
