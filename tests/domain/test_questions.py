"""Questions and permissions."""

import pytest

from mission_es.domain.caveats import caveats
from mission_es.domain.decide import owner, work
from tests.support.story import HOUR, MINUTE, refused, told

ACTION = "run `make deploy`"


def ask(story, node):
    story.prompt(node, "talk")
    story.act(work.ask, node, "Tabs or spaces?", "Spaces.", story.now)
    story.release(node)


def permit(story, node, action=ACTION):
    """What comes of asking: allowed, asked or denied."""
    events = work.permit(node, story.claim(node), action, story.now)
    if events is None:
        return "allowed"
    story.record(node, events)
    story.release(node)
    return "asked" if node.question else "denied"


def time_out(story, node):
    story.now = node.question.until
    story.record(node, work.time_out(node, story.now))


def test_only_the_asking_node_waits_and_it_holds_nothing(story):
    root = story.mission(unit=".")
    a, b = story.split(root, "a", "b")
    ask(story, a)
    assert (story.admit(), story.reason(a), told(a)) == ([b], "owner", ["question"])


def test_the_answer_wakes_the_conversation_and_is_shown_to_it_once(story):
    root = story.mission()
    ask(story, root)
    story.owner(owner.answer, root, "Tabs.")
    assert story.dispatch(root).conversation == "talk"
    assert "The owner answered: Tabs." in story.prompt(root, "talk")
    story.lose(root, "restart")
    assert "Tabs." not in story.prompt(root, "talk")
    story.lose(root, "vanished")
    assert "Tabs." in story.prompt(root, "new")


def test_a_missions_id_will_do_while_one_node_asks(story):
    root = story.mission()
    a, b = story.split(root, "a", "b")
    with refused("nothing-to-answer"):
        story.owner(owner.answer, root, "Tabs.")
    ask(story, a)
    ask(story, b)
    with refused("ambiguous-id", b.id):
        story.owner(owner.answer, root, "Tabs.")
    story.owner(owner.answer, a, "Tabs.")
    story.owner(owner.answer, root, "Tabs.")
    assert story.admit() == [a, b]


def test_an_unanswered_question_goes_on_under_its_assumption(story):
    root = story.mission()
    ask(story, root)
    assert work.time_out(root, story.now + 15 * MINUTE - 1) == []
    time_out(story, root)
    assert "Go by the assumption: Spaces." in story.prompt(root, "talk")


def test_a_question_does_not_time_out_during_a_pause(story):
    root = story.mission()
    ask(story, root)
    story.owner(owner.pause, root)
    assert work.time_out(root, story.now + HOUR) == []


def test_a_time_out_that_means_never_can_be_shown(story):
    root = story.mission(answer_within_ms=10**17)
    ask(story, root)
    assert story.waiting(root)["until"].startswith("9999")


def test_a_worker_that_only_asks_pauses_its_mission_in_the_end(story):
    root = story.mission()
    for _ in range(10):
        ask(story, root)
        time_out(story, root)
    assert root.mission.paused.cause == "looping"


def test_cancelling_closes_an_open_question(story):
    root = story.mission()
    ask(story, root)
    story.owner(owner.cancel, root)
    assert (root.question, root.mission.asking) == (None, set())


@pytest.mark.parametrize(("reply", "then"), [("Yes.", "allowed"), ("n", "denied")])
def test_a_permission_holds_for_exactly_that_action_in_the_whole_mission(story, reply, then):
    a, b = story.split(story.mission(), "a", "b")
    assert permit(story, a) == "asked"
    with refused("bad-input", "yes or no"):
        story.owner(owner.answer, a, "perhaps")
    story.owner(owner.answer, a, reply)
    assert (permit(story, a), permit(story, b)) == (then, then)
    assert permit(story, b, ACTION + " --force") == "asked"


def test_an_unanswered_permission_is_denied_and_so_are_the_next_until_the_owner_is_back(story):
    root = story.mission()
    permit(story, root)
    time_out(story, root)
    assert "This is denied" in story.prompt(root)
    assert permit(story, root, "fetch") == "denied" and root.attempts[-1].denials == ("fetch",)
    story.owner(owner.adjust, root, "I am back.")
    assert permit(story, root) == "asked"


def test_an_action_too_long_to_show_whole_is_denied(story):
    assert permit(story, story.mission(), "x" * 8_001) == "denied"


def test_done_is_qualified_by_denials_whether_or_not_the_owner_was_asked(story):
    root = story.mission()
    story.act(work.deny, root, "run `rm -r /`")
    story.act(work.permit, root, "run `make`", story.now)
    story.release(root)
    story.record(root, work.time_out(root, root.question.until))
    story.submit(root)

    assert caveats(root.mission) == ["2 denials"]


def test_a_late_answer_does_not_reach_the_next_question(story):
    root = story.mission()
    ask(story, root)
    time_out(story, root)
    assert permit(story, root) == "asked"
    for number in (None, 1):
        with refused("question-changed", ACTION):
            owner.answer(root, "yes", "local", number)
    story.record(root, owner.answer(root, "yes", "local", 2))
    assert root.mission.granted == {ACTION}


def test_a_late_answer_by_the_missions_id_does_not_reach_another_node(story):
    root = story.mission()
    a, b = story.split(root, "a", "b")
    ask(story, a)
    permit(story, b)
    time_out(story, a)
    with refused("question-changed", "--question 2"):
        owner.answer(root, "yes", "local")
    assert owner.answer(b, "yes", "local")[0].granted


def test_paused_time_does_not_count_against_a_question(story):
    root = story.mission()
    ask(story, root)
    story.now += 5 * MINUTE
    story.owner(owner.pause, root)
    story.now += HOUR
    story.record(root, owner.resume(root, "local", story.now))
    assert work.time_out(root, story.now + 10 * MINUTE - 1) == []
    assert work.time_out(root, story.now + 10 * MINUTE)
