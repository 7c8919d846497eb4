"""Results that count only once they are merged and checked."""

import pytest

from mission_es.domain.decide import owner
from mission_es.domain.values import Evidence, WorkerSpec
from tests.support.story import AGENT, WORKSPACE, child, statuses


def proposed(story, **given):
    root = story.mission(created={"check": "make test"}, **given)
    story.prompt(root, "talk")
    story.submit(root, "Mended.")
    return root


def test_a_checked_result_counts_only_after_its_review(story):
    root = proposed(story, worker=AGENT)
    assert (root.status, root.result, root.proposal) == ("ready", None, "Mended.")
    review = story.dispatch(root)
    assert (review.review, review.conversation, review.weight) == (True, None, 1)
    story.submit(root, root.proposal)
    assert (root.status, root.result) == ("done", "Mended.")


def test_the_missions_check_is_the_roots_alone_but_a_profiles_is_every_nodes(story):
    [plain] = story.split(story.mission(created={"check": "make test"}), "a")
    [checked] = story.split(story.mission(worker=WorkerSpec(checks=("lint",))), "a")
    story.submit(plain)
    story.submit(checked)
    assert statuses(plain, checked) == ["done", "ready"]


def test_in_a_workspace_a_follower_waits_for_the_merge(story):
    root = story.mission(created={"workspace": WORKSPACE})
    a, b = story.split(root, "a", child("b", after=["a"]))
    story.submit(a)
    assert story.admit() == [a]
    story.submit(a)
    assert story.admit() == [b]


@pytest.mark.parametrize(("cause", "failures"), [("check-failed", 1), ("conflict", 0)])
def test_a_rejected_result_goes_back_to_its_conversation_with_the_output(story, cause, failures):
    root = proposed(story)
    story.lose(root, cause, evidence=Evidence(output="2 tests failed"))
    assert (root.failures, root.proposal) == (failures, None)
    assert story.dispatch(root).conversation == "talk"
    assert "> 2 tests failed" in story.prompt(root, "talk")


@pytest.mark.parametrize("cause", ["restart", "wake-failed"])
def test_a_failed_checks_output_outlasts_a_lost_wake(story, cause):
    root = proposed(story)
    story.lose(root, "check-failed", evidence=Evidence(output="2 tests failed"))
    story.lose(root, cause)
    assert "> 2 tests failed" in story.prompt(root)


def test_a_short_round_limit_does_not_cut_a_check_short(story):
    assert proposed(story, round_limit_ms=1, check_limit_ms=1_000).longest_round_ms > 2_000


def test_a_proposal_survives_a_restart_and_a_pause_in_its_review(story):
    root = proposed(story)
    story.lose(root, "restart")
    story.dispatch(root)
    story.owner(owner.pause, root)
    story.release(root)
    story.owner(owner.resume, root, now=story.now)
    assert story.dispatch(root).review and root.proposal == "Mended."


@pytest.mark.parametrize(("cause", "rounds"), [("check-failed", 5), ("conflict", 10)])
def test_rejections_do_not_go_on_for_ever(story, cause, rounds):
    root = story.mission(created={"check": "false"})
    for _ in range(rounds):
        story.submit(root)
        story.lose(root, cause)
    assert root.status == "failed" if cause == "check-failed" else root.mission.paused
