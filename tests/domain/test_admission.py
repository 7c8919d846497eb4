"""Who runs next, and why the others wait."""

import pytest

from mission_es.domain import events as e
from mission_es.domain import units
from mission_es.domain.decide import owner, recovery
from mission_es.domain.quantities import instant
from mission_es.domain.scheduling import admission, measures
from mission_es.domain.values import WorkerSpec
from mission_es.domain.world import World
from tests.support.story import HOUR, MINUTE, SECOND, WORKSPACE, Story, child, refused


def test_the_oldest_node_goes_first_across_missions_and_siblings_keep_their_order(story):
    first, second = story.mission(), story.mission()
    children = story.split(first, "z", "a")
    third = story.mission()
    assert story.admit() == [second, *children, third]


def test_a_node_that_does_not_fit_is_skipped_so_that_lighter_ones_fill_the_room():
    story = Story(capacity=4)
    three, two, one = (story.mission(weight=weight) for weight in (3, 2, 1))
    assert story.admit() == [three, one]
    cpu = {"reason": "capacity", "resource": "cpu", "needed": 2, "available": 0}
    assert story.waiting(two) == cpu
    with refused("capacity-busy"):
        story.dispatch(two)


def test_a_node_needs_a_free_slot():
    story = Story(max_concurrent=1)
    first, second = story.mission(), story.mission()
    assert story.admit() == [first]
    assert story.waiting(second) == {"reason": "slot", "limit": 1}


def test_a_node_heavier_than_the_machine_runs_alone():
    story = Story(capacity=2)
    light, heavy = story.mission(), story.mission(weight=8)
    assert story.admit() == [light]
    story.submit(light)
    story.mission()
    assert story.admit() == [heavy]


def test_a_lingering_worker_holds_its_weight_and_unit_until_it_ends(story):
    first, second = story.mission(unit="a", weight=3), story.mission(unit="a")
    story.submit(first, ended=False)
    assert (story.admit(), story.world.load.weight) == ([], 3)
    story.release(first)
    assert story.admit() == [second]


def starving(**first):
    """A heavy node behind a light one that keeps the machine half full."""
    story = Story(capacity=2)
    light, heavy = story.mission(), story.mission(weight=2, **first)
    assert story.admit() == [light]
    return story, light, heavy


def test_a_node_that_capacity_starves_reserves_the_machine():
    story, light, heavy = starving()
    story.wait(5 * MINUTE - 1)
    assert not heavy.reserved
    story.wait(1)
    late = story.mission()
    assert story.admit() == []
    assert story.waiting(late) == {"reason": "aging", "reserved_by": heavy.id}
    story.submit(light)
    assert story.admit() == [heavy]
    story.submit(heavy)
    assert story.admit() == [late]


def test_the_longest_wait_reserves_first():
    story = Story(capacity=3)
    older, light = story.mission(weight=3), story.mission()
    story.lose(older, "spawn-failed")
    story.dispatch(light)
    story.now -= 1
    longer = story.mission(weight=2.5)
    story.admit()
    story.wait(MINUTE)
    story.wait(HOUR)
    story.submit(light)
    assert story.admit() == [longer]


def test_a_paused_node_reserves_nothing():
    story, _, heavy = starving()
    story.wait(5 * MINUTE)
    story.owner(owner.pause, heavy)
    late = story.mission()
    assert story.wait(HOUR) == [late]


def test_time_spent_paused_does_not_count_toward_a_reservation():
    story, _, heavy = starving()
    story.owner(owner.pause, heavy)
    story.wait(HOUR)
    story.owner(owner.resume, heavy, now=story.now)
    story.wait(0)
    story.wait(MINUTE)
    assert not heavy.reserved


@pytest.mark.parametrize("cause", ["slot", "unit", "memory"])
def test_waiting_for_anything_but_cores_reserves_nothing(cause):
    story = Story(max_concurrent=1 if cause == "slot" else 9)
    unit = "a" if cause == "unit" else None
    story.dispatch(story.mission(unit=unit))
    story.engine([e.GateClosed()] if cause == "memory" else [])
    waiting = story.mission(unit=unit)
    for _ in range(3):
        assert story.wait(HOUR) == []
    assert not waiting.reserved


def test_a_wide_unit_that_narrow_ones_starve_reserves_only_its_paths(story):
    narrow, wide = story.mission(unit="src/a"), story.mission(unit="src")
    story.admit()
    story.wait(5 * MINUTE)
    inside, outside = story.mission(unit="src/b"), story.mission(unit="docs")
    assert story.admit() == [outside]
    assert story.waiting(inside) == {"reason": "aging", "reserved_by": wide.id}
    story.submit(narrow)
    assert story.admit() == [wide]


def test_a_worker_that_cannot_be_stopped_holds_back_only_what_overlaps_it(story):
    stuck, wide = story.mission(unit="src/a"), story.mission(unit="src")
    story.admit()
    story.lose(stuck, "stalled", ended=False)
    story.record(stuck, recovery.abandon(stuck, 1))
    story.wait(HOUR)
    beside = story.mission(unit="src/b")
    assert (story.admit(), story.reason(wide)) == ([beside], "unit")


@pytest.mark.parametrize("spelling", ["a/b/", "./a/b", "a\\b", "/project/a/b", "a//c/../b", " a/b"])
def test_spellings_of_one_path_are_one_unit(spelling):
    assert units.resolve(spelling, "/project") == "/project/a/b"


@pytest.mark.parametrize(
    ("one", "other", "overlap"),
    [("a", "a", True), ("a", "a/b", True), (".", "a/b", True), ("a", "ab", False)],
)
@pytest.mark.parametrize("direction", [1, -1])
def test_overlapping_units_never_run_together_across_missions(
    story, one, other, overlap, direction
):
    first, second = (story.mission(unit=unit) for unit in (one, other)[::direction])
    assert story.admit() == ([first] if overlap else [first, second])
    if overlap:
        assert story.waiting(second)["holder"] == first.id
        with refused("unit-busy"):
            story.dispatch(second)


def test_a_child_inherits_its_parents_unit_unless_it_names_one_or_none(story):
    nodes = story.split(story.mission(unit="a"), "x", child("y", unit="b"), child("z", unit=" "))
    assert [node.unit for node in nodes] == ["/project/a", "/project/b", None]


@pytest.mark.parametrize("free", [99, 0, None])
def test_nothing_is_dispatched_below_the_memory_floor_or_while_memory_is_unknown(free):
    story = Story(memory_floor=100)
    root = story.mission()
    story.engine(measures.memory_gate(story.world.engine, free))
    assert story.admit() == measures.memory_gate(story.world.engine, free) == []
    memory = {"reason": "capacity", "resource": "memory", "needed": 100, "available": free}
    assert story.waiting(root) == memory
    story.engine(measures.memory_gate(story.world.engine, 100))
    assert story.admit() == [root]


def test_waiting_is_never_charged():
    story = Story(capacity=1)
    first, second = story.mission(), story.mission()
    for _ in range(100):
        story.wait(HOUR)
    assert (second.attempts, second.cooldown_until, second.troubled) == ((), None, False)
    story.submit(first)
    assert story.admit() == [second]
    assert (second.failures, second.spawn_failures, len(second.attempts)) == (0, 0, 1)


def test_a_dispatch_records_the_load_that_it_saw_and_its_wait_by_reason():
    story = Story(capacity=2)
    holder, waiting = story.mission(unit="a"), story.mission(unit="a", weight=2)
    other = story.mission()
    story.admit()
    story.now += 3 * SECOND
    story.submit(holder)
    story.admit()
    story.now += 7 * SECOND
    story.submit(other)
    dispatched = story.dispatch(waiting)
    assert dispatched.waited == {"unit": 3 * SECOND, "capacity": 7 * SECOND}
    assert (other.attempts[0].dispatch.load, dispatched.capacity) == (1, 2)


@pytest.mark.parametrize("wake", ["parked", "remembered"])
def test_a_wake_passes_the_same_check_as_a_fresh_dispatch(wake):
    story = Story(capacity=1)
    root = story.mission()
    story.prompt(root, "talk")
    if wake == "parked":
        story.submit(*story.split(root, "a"))
    else:
        story.lose(root, "restart")
    other = story.mission()
    story.dispatch(other)
    assert (story.admit(), story.reason(root)) == ([], "capacity")
    story.submit(other)
    assert story.dispatch(root).conversation == "talk"


def test_a_cooldown_says_until_when_and_then_lifts_by_itself(story):
    root = story.mission()
    story.lose(root, "spawn-failed")
    until = story.now + 30 * SECOND
    assert story.waiting(root) == {"reason": "cooldown", "until": instant(until)}
    assert story.queue.due(story.now) == until
    assert (story.wait(30 * SECOND - 1), story.wait(1)) == ([], [root])


def test_a_clock_that_is_set_back_returns_a_node_to_its_cooldown():
    story = Story(capacity=1)
    cooling, other = story.mission(), story.mission()
    story.lose(cooling, "spawn-failed")
    story.admit()
    story.wait(MINUTE)
    story.submit(other)
    assert (story.wait(-MINUTE), story.wait(MINUTE)) == ([], [cooling])


def test_a_node_waits_for_an_engine_that_has_its_kind_of_worker(story):
    root = story.mission(worker=WorkerSpec(kind="robot"))
    assert (story.admit(), story.waiting(root)) == ([], {"reason": "worker", "kind": "robot"})
    assert admission.in_words(story.waiting(root)).endswith("no worker of the kind robot")


def test_in_a_workspace_children_wait_until_their_makers_work_is_saved(story):
    root = story.mission(created={"workspace": WORKSPACE})
    [a] = story.split(root, "a", ended=False)
    assert (story.admit(), story.waiting(a)) == ([], {"reason": "stopping", "node": root.id})
    story.release(root)
    assert story.admit() == [a]


def test_a_later_round_of_its_maker_does_not_hold_a_shared_child_back(story):
    a, b = story.split(story.mission(created={"workspace": WORKSPACE}), "a", "b")
    [shared] = story.split(a, "shared")
    story.split(b, "shared")
    story.owner(owner.cancel_below, a)
    assert story.admit() == [a, shared]


def test_only_a_queued_node_that_cannot_run_has_a_reason(story):
    root = story.mission()
    running, free = story.split(root, "running", "free")
    story.dispatch(running)
    assert [story.waiting(node) for node in (root, running, free)] == [None] * 3


def test_a_reason_can_be_computed_for_any_past_position():
    story, light, heavy = starving()
    story.wait(5 * MINUTE)
    late = story.mission()
    position, reason = story.world.position, story.waiting(late)
    for node in (light, heavy, late):
        story.submit(node)
    past = World(story.records[:position])
    assert admission.waiting_for(past, past.nodes[late.id], past.at) == reason
    assert reason["reason"] == "aging"
