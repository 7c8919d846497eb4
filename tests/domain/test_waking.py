"""Which conversation runs the next round."""

from dataclasses import replace

import pytest

from mission_es.domain import events as e
from mission_es.domain.decide import owner, work
from mission_es.domain.prompts import continuation


def remembered(story, node):
    story.prompt(node, "talk")
    story.lose(node, "restart")
    return node


def test_a_parked_worker_holds_nothing_and_is_woken_for_the_aggregate_round(story):
    root = story.mission(unit=".")
    story.prompt(root, "talk")
    [a] = story.split(root, "a")
    assert (story.world.load.workers, story.admit()) == (0, [a])
    story.submit(a)
    assert story.dispatch(root).conversation == "talk"


def test_a_parked_conversation_is_woken_with_corrections_made_meanwhile(story):
    root = story.mission()
    story.prompt(root, "talk")
    story.split(root, "a")
    story.owner(owner.adjust, root, "Use tabs.", replan=True)
    assert story.dispatch(root).conversation == "talk"
    assert "Use tabs." in story.prompt(root, "talk")


def test_an_address_is_spent_by_one_try_and_a_fresh_worker_follows_at_once(story):
    root = story.mission()
    story.act(work.note, root, "The bug is in the lexer.")
    assert story.dispatch(remembered(story, root)).conversation == "talk"
    story.lose(root, "wake-failed")
    assert story.admit() == [root] and root.attempts[-1].dispatch.conversation is None
    assert "The bug is in the lexer." in story.prompt(root, "new") and root.failures == 0


def test_nobody_else_starts_while_a_wake_is_in_flight(story):
    root = remembered(story, story.mission())
    assert (story.admit(), story.admit()) == ([root], [])


@pytest.mark.parametrize("cause", ["vanished", "stalled", "hung"])
def test_a_conversation_that_went_wrong_is_not_woken(story, cause):
    root = story.mission()
    story.prompt(root, "talk")
    story.lose(root, cause)
    assert story.dispatch(root).conversation is None


def test_a_baseline_records_what_the_prompt_showed(story):
    root = story.mission()
    [a] = story.split(root, "a")
    story.submit(a)
    story.owner(owner.adjust, root, "Use tabs.")
    story.start(root, "talk")
    assert root.attempts[-1].baseline is None
    story.prompt(root, "talk")
    seen = root.attempts[-1].baseline
    assert (seen.corrections, seen.notes, seen.children) == (1, 1, (a.id,))
    assert (seen.attempt, seen.holder) == (2, "talk")
    assert seen.fingerprint == continuation.fingerprint(root) != continuation.fingerprint(a)


def test_a_baseline_from_a_lost_claim_is_dropped(story):
    root = story.mission()
    story.dispatch(root)
    shown = continuation.baseline(root)
    story.lose(root, "stalled")
    story.dispatch(root)
    assert continuation.record_baseline(root, shown) == []


@pytest.mark.parametrize("corrected", ["node", "ancestor"])
def test_an_unread_correction_abandons_a_remembered_conversation(story, corrected):
    root = story.mission()
    a = remembered(story, *story.split(root, "a"))
    story.owner(owner.adjust, a if corrected == "node" else root, "Use tabs.")
    assert story.dispatch(a).conversation is None


def test_corrections_that_it_read_and_its_own_notes_are_not_material(story):
    root = story.mission()
    story.prompt(root, "talk")
    story.owner(owner.adjust, root, "Use tabs.")
    story.act(continuation.mark_read, root, 1)
    story.act(work.note, root, "Mine.")
    story.lose(root, "restart")
    assert story.dispatch(root).conversation == "talk"


def test_another_workers_note_or_a_new_wording_is_material(story):
    root = remembered(story, story.mission())
    first = root.resumable
    reworded = replace(first, baseline=first.baseline.model_copy(update={"fingerprint": "old"}))
    assert not continuation.delta(root, first).material
    assert continuation.delta(root, reworded).material
    story.start(root, "another")
    story.act(work.note, root, "Theirs.")
    assert continuation.delta(root, first).material


def test_children_ending_is_never_material(story):
    root = story.mission()
    story.prompt(root, "talk")
    [a] = story.split(root, "a")
    story.submit(a)
    delta = continuation.delta(root, root.resumable)
    assert (delta.children, delta.material) == ((a,), False)


def test_without_a_baseline_the_conversation_goes_on_and_gets_its_whole_task(story):
    root = story.mission(unit="src")
    [a] = story.split(root, "a")
    story.start(a, "talk")
    story.lose(a, "restart")
    story.owner(owner.adjust, a, "Use tabs.")
    prompt = story.prompt(a, "talk")
    for part in ("execution 2", "is unknown", "Do a.", "`src`", root.id, "Use tabs."):
        assert part in prompt


def test_each_attempt_leads_to_its_conversation_transcript_and_machine(story):
    root = story.mission()
    for name in ("one", "two"):
        started = {"conversation": name, "transcript": f"/{name}.jsonl", "machine": name.upper()}
        story.record(root, [e.Started(node=root.id, attempt=story.claim(root), **started)])
        story.lose(root, "vanished")
    found = [(each.conversation, each.transcript, each.machine) for each in root.attempts]
    assert found == [("one", "/one.jsonl", "ONE"), ("two", "/two.jsonl", "TWO")]
