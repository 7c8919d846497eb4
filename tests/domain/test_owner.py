"""Correcting, cancelling, pausing, finishing and deleting."""

import pytest

from mission_es.domain import events as e
from mission_es.domain import visibility
from mission_es.domain.decide import decomposition, owner
from mission_es.domain.prompts import continuation
from mission_es.queries.mission_list import progress_line
from tests.support.story import OWNER, child, refused, statuses, told


def test_only_the_owner_or_the_operator_may_steer(story):
    mission = story.mission().mission
    visibility.require_access(mission, OWNER)
    visibility.require_access(mission, None)
    with refused("no-authority"):
        visibility.require_access(mission, "other")


def test_a_correction_reaches_the_node_and_all_below_it_now_and_later(story):
    root = story.mission()
    a, b = story.split(root, "a", "b")
    [early] = story.split(a, "early")
    story.owner(owner.adjust, a, "Keep the API.")
    [late] = story.split(early, "late")
    assert "Keep the API." in story.prompt(late)
    story.lose(late, "vanished")
    assert "Keep the API." in story.prompt(late)
    assert early.corrections and not (b.corrections or root.corrections or a.contexts)


def test_a_correction_reaches_a_shared_child_by_any_parent(story):
    a, b = story.split(story.mission(), "a", "b")
    [shared] = story.split(a, "shared")
    story.split(b, "shared")
    story.owner(owner.adjust, b, "Use tabs.")
    assert "Use tabs." in story.prompt(shared)


def test_reuse_brings_the_new_parents_corrections_to_workers_below_at_once(story):
    a, b = story.split(story.mission(), "a", "b")
    [deep] = story.split(a, "deep")
    story.dispatch(deep)
    story.owner(owner.adjust, b, "Use tabs.")
    *_, split = decomposition.decompose(b, story.claim(b), [child("a")], story.new_id, "Reuse.")
    touched = story.world.apply(story.world.next_record(b.mission.id, split, story.now))
    assert deep in touched and [c.text for c in deep.corrections] == ["Use tabs."]


def test_a_repeated_correction_is_stored_once(story):
    root = story.mission()
    story.owner(owner.adjust, root, "Use tabs.")
    assert story.owner(owner.adjust, root, "Use tabs.") == []


def test_replanning_corrects_and_cancels_below_in_one_decision(story):
    root = story.mission()
    [a] = story.split(root, "a")
    events = story.owner(owner.adjust, root, "Start over.", replan=True)
    assert [event.name for event in events] == ["corrected", "failed"]
    assert statuses(root, a) == ["ready", "failed"]


def test_replanning_a_node_without_children_only_corrects_it(story):
    events = story.owner(owner.adjust, story.mission(), "Start over.", replan=True)
    assert [event.name for event in events] == ["corrected"]


def test_the_delivery_mark_only_rises_and_never_passes_the_corrections(story):
    root = story.mission()
    for words in ("one", "two"):
        story.owner(owner.adjust, root, words)
    story.start(root, "talk")
    marks = []
    for count in (1, 0, 99):
        story.act(continuation.mark_read, root, count)
        marks.append(root.attempts[-1].corrections_read)
    assert marks == [1, 1, 2]
    story.lose(root, "restart")
    assert continuation.mark_read(root, 1, 2) == []
    story.dispatch(root)
    assert root.attempts[-1].corrections_read == 2


def test_cancelling_below_fails_unfinished_descendants_and_nothing_else(story):
    root = story.mission()
    a, sibling = story.split(root, "a", "sibling")
    done, middle = story.split(a, "done", "middle")
    [leaf] = story.split(middle, "leaf")
    story.submit(done)
    story.dispatch(leaf)
    story.owner(owner.cancel_below, a)
    assert statuses(root, sibling, a, done) == ["blocked", "ready", "ready", "done"]
    assert [node.failure.cause for node in (middle, leaf)] == ["cancelled"] * 2
    assert leaf.attempts[-1].outcome == "cancelled"


def test_a_child_that_another_parent_needs_goes_on_with_all_that_it_needs(story):
    a, b = story.split(story.mission(), "a", "b")
    first, shared, own = story.split(a, "first", child("shared", after=["first"]), "own")
    [below] = story.split(first, "below")
    story.split(b, "shared")
    story.owner(owner.cancel_below, a)
    assert statuses(a, b, own) == ["ready", "blocked", "failed"]
    assert statuses(shared, first, below) == ["ready", "blocked", "ready"]


def test_a_shared_child_is_cancelled_with_its_last_parent(story):
    a, b = story.split(story.mission(), "a", "b")
    [shared] = story.split(a, "shared")
    story.split(b, "shared")
    story.owner(owner.cancel_below, a)
    story.owner(owner.cancel_below, b)
    assert statuses(a, b, shared) == ["ready", "ready", "failed"]


def test_a_node_may_wait_again_for_a_child_that_it_let_go(story):
    a, b = story.split(story.mission(), "a", "b")
    story.split(a, "b")
    story.owner(owner.cancel_below, a)
    story.split(a, "b")
    story.submit(b)
    assert a.status == "ready"


def test_cancelling_below_needs_something_to_cancel(story):
    with refused("nothing-to-cancel"):
        story.owner(owner.cancel_below, story.mission())


def test_cancelling_a_mission_fails_every_unfinished_node(story):
    root = story.mission()
    done, running, queued = story.split(root, "done", "running", "queued")
    story.submit(done)
    story.dispatch(running)
    story.owner(owner.cancel, root)
    assert statuses(done, root, running, queued) == ["done", "failed", "failed", "failed"]
    assert (root.result, told(root)) == ("Cancelled by the owner.", ["ended"])


@pytest.mark.parametrize("decide", [owner.cancel, owner.pause, owner.finish, owner.delete])
def test_some_commands_take_only_a_whole_mission(story, decide):
    [a] = story.split(story.mission(), "a")
    with refused("not-root"):
        story.owner(decide, a)


def test_an_ended_node_cannot_be_steered_and_an_archived_mission_is_closed(story):
    root = story.mission()
    story.submit(root)
    with refused("terminal"):
        story.owner(owner.adjust, root, "More.")
    story.owner(owner.read_result, root)
    story.owner(owner.finish, root)
    with refused("closed"):
        story.owner(owner.adjust, root, "More.")


@pytest.mark.parametrize("end", ["submit", "give_up"])
def test_finishing_needs_a_result_that_was_read_and_may_be_repeated(story, end):
    root = story.mission()
    assert story.owner(owner.read_result, root) == []
    with refused("not-finished"):
        story.owner(owner.finish, root)
    getattr(story, end)(root)
    with refused("unread-result"):
        story.owner(owner.finish, root)
    story.owner(owner.read_result, root)
    assert story.owner(owner.finish, root) == [e.Archived(by=OWNER)]
    assert story.owner(owner.finish, root) == []


def test_deleting_hides_an_ended_mission_and_says_that_its_history_is_kept(story):
    root = story.mission()
    with refused("not-deletable"):
        story.owner(owner.delete, root)
    story.submit(root)
    assert story.owner(owner.delete, root) == [e.Deleted(by=OWNER)]
    with refused("not-found", "has its history"):
        visibility.require_not_deleted(root.mission)


def test_a_missing_owners_mission_is_cancelled_and_deleted(story):
    root = story.mission()
    [a] = story.split(root, "a")
    story.record(root, owner.orphan(root.mission))
    assert statuses(root, a) == ["failed", "failed"] and root.mission.deleted
    assert owner.orphan(root.mission) == []


def test_pausing_stops_workers_at_no_charge_and_resuming_wakes_them(story):
    root = story.mission()
    [a] = story.split(root, "a")
    story.prompt(a, "talk")
    story.owner(owner.pause, root)
    story.release(a)
    assert (a.status, a.failures, a.uncharged, told(a)) == ("interrupted", 0, 0, [])
    assert (story.admit(), story.reason(a)) == ([], "paused")
    assert story.owner(owner.pause, root) == []
    story.owner(owner.resume, root, now=story.now)
    assert story.admit() == [a] and a.attempts[-1].dispatch.conversation == "talk"
    assert story.owner(owner.resume, root, now=story.now) == []


def test_the_progress_line_is_dated_bounded_and_names_no_node():
    assert progress_line(2, [], False) == "Your missions as of this call: 2 unfinished."
    line = progress_line(0, [f"m{n}" for n in range(12)], True)
    assert "m9 and 2 more" in line and line.endswith("at least one has had trouble.")
