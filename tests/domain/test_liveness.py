"""When a round times out, and what each way of taking it back counts as."""

import pytest

from mission_es.domain import events as e
from mission_es.domain.decide import liveness, owner, providers, recovery
from mission_es.domain.decide.liveness import LivenessClocks
from mission_es.domain.values import Evidence, WorkerSpec
from tests.support.story import AGENT, HOUR, MINUTE, SECOND, statuses, told

WINDOW = 30 * MINUTE


def pulse(progress=0, activity=0, awaits_model=False):
    pulse = LivenessClocks(0)
    pulse.progress(progress)
    pulse.activity(activity)
    pulse.awaits_model = awaits_model
    return pulse


def judged(story, node, pulse, now):
    story.claim(node)
    return story.record(node, liveness.enforce(node, liveness.judge(node, pulse, now), pulse, 0))


def test_progress_moves_both_clocks_and_neither_goes_backwards():
    clocks = LivenessClocks(10)
    assert (clocks.progress_at, clocks.active_at) == (10, 10)
    clocks.progress(20)
    assert (clocks.progress_at, clocks.active_at) == (20, 20)
    clocks.activity(30)
    clocks.progress(5)
    assert (clocks.progress_at, clocks.active_at) == (20, 30)


@pytest.mark.parametrize(
    ("heard", "now", "cause", "verdict"),
    [
        (pulse(), WINDOW + 1, "stalled", "silence"),
        (pulse(), 2 * HOUR, "stalled", "silence"),
        (pulse(activity=HOUR), HOUR + 1, "hung", "round"),
        (pulse(progress=HOUR), HOUR + 1, "hung", "round"),
        (pulse(activity=WINDOW), WINDOW + 1, "hung", "output"),
        (pulse(awaits_model=True), WINDOW + 1, "hung", "model"),
    ],
)
def test_the_verdict_is_silence_then_the_round_then_output(story, heard, now, cause, verdict):
    [event] = judged(story, story.mission(), heard, now)
    assert (event.cause, event.verdict) == (cause, verdict)
    clocks = event.clocks
    assert (clocks.silent_ms, clocks.idle_ms) == (now - heard.active_at, now - heard.progress_at)
    assert (clocks.stale_after_ms, clocks.round_limit_ms) == (WINDOW, HOUR)


def test_one_sign_of_life_just_before_a_silence_does_not_make_a_stall_free(story):
    root, heard = story.mission(), pulse(activity=SECOND)
    assert liveness.judge(root, heard, WINDOW + SECOND) is None
    assert liveness.judge(root, heard, WINDOW + SECOND + 1).verdict == "silence"


def test_there_is_no_verdict_within_the_windows(story):
    assert liveness.judge(story.mission(), pulse(), WINDOW) is None
    assert liveness.judge(story.mission(), pulse(progress=HOUR), HOUR) is None
    assert liveness.judge(story.mission(round_limit="3h"), pulse(2 * HOUR), 2 * HOUR) is None


def test_progress_between_a_verdict_and_its_reclaim_drops_the_verdict(story):
    root, heard = story.mission(), pulse()
    story.dispatch(root)
    judgement = liveness.judge(root, heard, WINDOW + 1)
    heard.progress(WINDOW + 2)
    assert liveness.enforce(root, judgement, heard, story.now) == []


def test_a_verdict_on_an_old_claim_is_dropped_so_no_attempt_is_charged_twice(story):
    root, heard = story.mission(), pulse()
    story.dispatch(root)
    judgement = liveness.judge(root, heard, WINDOW + 1)
    story.lose(root, "vanished")
    assert liveness.enforce(root, judgement, heard, story.now) == []
    story.dispatch(root)
    assert liveness.enforce(root, judgement, heard, story.now) == []


@pytest.mark.parametrize(
    ("cause", "status", "counts"),
    [
        ("vanished", "interrupted", {"failures"}),
        ("stalled", "interrupted", {"failures", "stalls"}),
        ("hung", "interrupted", {"hangs"}),
        ("spawn-failed", "interrupted", {"spawn_failures"}),
        ("wake-failed", "ready", set()),
        ("restart", "interrupted", set()),
        ("provider", "interrupted", set()),
    ],
)
def test_what_taking_back_costs(story, cause, status, counts):
    root = story.mission()
    story.start(root, "talk")
    story.lose(root, "restart")
    story.lose(root, cause)
    counters = ("failures", "stalls", "hangs", "spawn_failures")
    assert (root.status, {name for name in counters if getattr(root, name)}) == (status, counts)


def test_a_failed_wake_with_nothing_to_wake_is_a_failed_start_so_it_cannot_loop(story):
    root = story.mission()
    story.lose(root, "wake-failed", times=5)
    assert root.failure.cause == "failed-starts"


def test_the_cooldown_doubles_up_to_ten_minutes_and_a_good_start_resets_it(story):
    root = story.mission(max_failed_starts=99)
    cooldowns = []
    for _ in range(7):
        story.lose(root, "spawn-failed")
        cooldowns.append((root.cooldown_until - story.now) // SECOND)
    assert cooldowns == [30, 60, 120, 240, 480, 600, 600]
    story.start(root)
    assert root.spawn_failures == 0


@pytest.mark.parametrize(
    ("cause", "failure"), [("vanished", "failures"), ("spawn-failed", "failed-starts")]
)
def test_a_node_fails_at_its_limit_without_another_dispatch_and_its_parent_goes_on(
    story, cause, failure
):
    root = story.mission()
    [a] = story.split(root, "a")
    story.lose(a, cause, times=4)
    assert not a.terminal
    story.lose(a, cause, evidence=Evidence(error="No such file", exit_status=2))
    assert (a.failure.cause, len(a.attempts), root.status) == (failure, 5, "ready")
    assert "status 2" in a.result and a.result.endswith(": No such file")


def test_attempts_count_every_dispatch_and_are_no_budget(story):
    root = story.mission()
    story.lose(root, "restart", times=20)
    story.submit(*story.split(root, "a"))
    story.submit(root)
    assert (len(root.attempts), root.status) == (22, "done")


def test_a_stuck_worker_must_end_before_its_node_or_its_unit_runs_again(story):
    root, rival = story.mission(unit="a"), story.mission(unit="a")
    story.lose(root, "stalled", ended=False)
    assert (story.admit(), story.reason(root), story.reason(rival)) == ([], "stopping", "unit")
    story.release(root)
    assert story.admit() == [root]


@pytest.mark.parametrize(
    ("cause", "times"), [("stalled", 2), ("hung", 3), ("vanished", 4), ("spawn-failed", 4)]
)
def test_trouble_is_flagged_and_told_once_at_the_same_threshold(story, cause, times):
    root = story.mission(max_failures=9, max_failed_starts=9)
    [a] = story.split(root, "a")
    story.lose(a, cause, times - 1)
    assert (a.troubled, root.mission.troubled, told(a)) == (False, False, [])
    for _ in range(2):
        story.lose(a, cause)
        assert (a.troubled, root.mission.troubled, told(a)) == (True, True, ["troubled"])
    story.submit(a)
    assert not root.mission.troubled and root.mission.had_trouble


def test_only_real_output_clears_the_hang_streak_and_nothing_clears_stalls(story):
    root = story.mission()
    story.lose(root, "stalled")
    story.lose(root, "hung", times=3)
    story.start(root)
    assert root.hangs == 3
    story.record(root, [e.Progressed(node=root.id, attempt=5)])
    assert (root.hangs, root.stalls, root.failures, root.mission.troubled) == (0, 1, 1, False)


def test_ten_uncharged_rounds_pause_the_mission_whatever_they_printed(story):
    root = story.mission()
    looping, other = story.split(root, "looping", "other")
    story.dispatch(other)
    for _ in range(5):
        assert not root.mission.paused
        story.record(root, [e.Progressed(node=looping.id, attempt=story.claim(looping))])
        story.lose(looping, "hung")
        story.lose(looping, "restart", crashed=True)
    assert (root.mission.paused.node, told(root)) == (looping.id, ["paused"])
    assert statuses(looping, other) == ["interrupted"] * 2
    story.owner(owner.resume, root, now=story.now)
    story.lose(looping, "hung", times=9)
    assert not root.mission.paused


@pytest.mark.parametrize(
    ("heard", "woken"), [(pulse(progress=HOUR), "talk"), (pulse(activity=HOUR), None)]
)
def test_a_round_that_was_productive_up_to_its_limit_is_remembered(story, heard, woken):
    root = story.mission()
    story.prompt(root, "talk")
    judged(story, root, heard, HOUR + 1)
    story.release(root)
    assert story.dispatch(root).conversation == woken


def test_only_an_agents_vanished_attempt_cools_down(story):
    agent, function = story.mission(worker=AGENT), story.mission()
    story.lose(agent, "vanished")
    story.lose(function, "vanished")
    assert (story.reason(agent), story.reason(function)) == ("cooldown", None)


def outage(story, node, kind="rate-limit", reset_at=None):
    story.claim(node)
    story.engine(providers.pause(story.world.engine, node, kind, "429", reset_at, story.now))
    story.lose(node, "provider", outage=kind)
    return story.world.engine.outages["provider"].until - story.now


def test_an_outage_pauses_one_provider_until_its_reset_at_no_charge(story):
    hit, same = story.mission(worker=AGENT), story.mission(worker=AGENT)
    other = story.mission(worker=WorkerSpec(kind="agent", provider="another"))
    assert outage(story, hit, "quota", story.now + 9 * HOUR) == 9 * HOUR
    assert story.wait(9 * HOUR - 1) == [other]
    assert (story.reason(same), hit.failures, hit.uncharged, told(hit)) == ("provider", 0, 0, [])


def test_one_worker_probes_before_the_rest_follow(story):
    first, *rest = (story.mission(worker=AGENT) for _ in range(3))
    assert story.wait(outage(story, first)) == [first]
    assert story.waiting(rest[0])["probe"] == first.id
    story.engine(providers.recover(story.world.engine, first))
    assert story.admit() == rest


def test_an_outage_that_ends_before_the_next_dispatch_leaves_no_node_waiting(story):
    hit, fine = story.mission(worker=AGENT), story.mission(worker=AGENT)
    story.admit()
    outage(story, hit)
    story.engine([e.ProviderRecovered(provider=fine.provider)])
    assert story.admit() == [hit]


def test_failed_probes_back_off_and_workers_that_meet_one_outage_count_once(story):
    first, second, third = (story.mission(worker=AGENT) for _ in range(3))
    story.admit()
    assert [outage(story, first), outage(story, second)] == [30 * SECOND] * 2
    assert providers.recover(story.world.engine, third) == []
    story.now += 30 * SECOND
    assert outage(story, first) == MINUTE


@pytest.mark.parametrize("offset_ms", [-HOUR, 9_000 * HOUR])
def test_an_implausible_reset_time_gives_way_to_backoff(story, offset_ms):
    assert outage(story, story.mission(worker=AGENT), "quota", story.now + offset_ms) == 30 * SECOND


def test_a_login_error_goes_to_the_owner_at_once_and_once(story):
    root = story.mission(worker=AGENT)
    for _ in range(3):
        story.now += outage(story, root, "login")
        assert told(root) == ["login"]


def test_a_worker_that_cannot_be_stopped_loses_its_slot_and_troubles_its_node(story):
    root = story.mission()
    story.lose(root, "hung", ended=False)
    story.record(root, recovery.abandon(root, 1))
    assert (story.world.load.workers, root.troubled, told(root)) == (0, True, ["troubled"])
    story.release(root)
    assert not root.troubled
