"""Children: new ones, reused ones, and those that run after others."""

import pytest

from mission_es.domain.decide import owner
from mission_es.domain.values import WorkerSpec
from tests.support.story import child, refused, statuses


def test_a_parent_is_blocked_until_every_child_has_ended_failed_ones_included(story):
    root = story.mission()
    a, b = story.split(root, "a", "b")
    story.submit(a)
    assert root.status == "blocked"
    with refused("not-dispatchable"):
        story.dispatch(root)
    story.give_up(b)
    assert root.status == "ready"


def test_children_accumulate_in_order_over_rounds(story):
    root = story.mission()
    for node in story.split(root, "a", "b"):
        story.submit(node)
    story.split(root, "c")
    assert [(c.title, c.depth) for c in root.children] == [("a", 2), ("b", 2), ("c", 2)]


def test_the_same_title_and_description_reuse_a_node_whatever_their_case_and_spacing(story):
    a, b = story.split(story.mission(), "a", "b")
    [shared] = story.split(a, child("Read  it", description="The Spec"))
    assert story.split(b, child(" read it", description="the\nspec")) == [shared]
    story.submit(shared)
    assert statuses(a, b) == ["ready", "ready"]


def test_an_equal_title_alone_is_new_work(story):
    a, b = story.split(story.mission(), "a", "b")
    assert story.split(a, child("x", description="one")) != story.split(b, child("x"))


def test_a_repeat_within_one_call_is_one_node(story):
    root = story.mission()
    first, second = story.split(root, child("a", context="one"), child("a", context="two"))
    assert first is second and root.children == (first,) and first.contexts == ("one", "two")


def test_reuse_covers_the_own_subtree_and_siblings_but_not_cousins(story):
    a, b = story.split(story.mission(), "a", "b")
    [a1], [b1] = story.split(a, "a1"), story.split(b, "b1")
    [deep] = story.split(a1, "deep")
    [cousin] = story.split(b1, "deep")
    assert cousin is not deep
    story.give_up(cousin)
    story.submit(deep)
    story.submit(a1)
    assert story.split(a, "deep", "b") == [deep, b]


def test_a_reused_node_gains_the_context_and_keeps_the_rest(story):
    root = story.mission()
    a, b = story.split(root, "a", child("b", unit="lib", weight=2, context="first"))
    story.split(a, child("b", unit="docs", weight=9, context="second"))
    assert (b.unit, b.weight, b.depth, b.chain()) == ("/project/lib", 2, 2, [root])
    assert (b.contexts, b.parents) == (("first", "second"), (root, a))


def test_reused_children_do_not_count_against_the_node_limit(story):
    a, b = story.split(story.mission(max_nodes=3), "a", "b")
    assert story.split(a, "b") == [b]


def test_a_node_that_waits_on_the_decomposer_is_never_reused(story):
    a, b, c = story.split(story.mission(), "a", "b", child("c", after=["a"]))
    story.split(b, "c")
    assert not {b, c} & set(story.split(a, "b", "c"))


def test_a_failed_node_is_never_reused(story):
    root = story.mission()
    [failed] = story.split(root, "a")
    story.give_up(failed)
    assert story.split(root, "a") != [failed]


@pytest.mark.parametrize("marked", [{"fresh": True}, {"after": ["fix"]}])
def test_tests_that_run_after_a_fix_do_not_get_the_old_result(story, marked):
    root = story.mission()
    [old] = story.split(root, "test")
    story.submit(old)
    fix, new = story.split(root, "fix", child("test", **marked))
    assert new is not old
    story.submit(fix)
    story.submit(new)
    assert story.split(root, "test", "more")[0] is new


@pytest.mark.parametrize("task", [child("a"), child("ROOT", fresh=True)])
def test_handing_the_same_task_down_is_refused_whole_with_advice(story, task):
    root = story.mission()
    [a] = story.split(root, "a")
    for _ in range(3):
        with refused("repeats-ancestor", "describe a smaller part"):
            story.split(a, "something else", task)
    assert (len(root.mission.nodes), a.status, a.notes, a.failures) == (2, "running", (), 0)


def test_a_split_with_nothing_to_do_or_wait_for_is_refused(story):
    root = story.mission()
    [a] = story.split(root, "a")
    story.submit(a)
    with refused("nothing-new", a.id):
        story.split(root, "a")


@pytest.mark.parametrize(
    ("limits", "children", "code"),
    [
        ({}, [], "no-children"),
        ({}, list("abcdefg"), "too-many-children"),
        ({"max_depth": 1}, ["a"], "depth-exceeded"),
        ({"max_nodes": 2}, ["a", "b"], "node-limit"),
        ({}, ["a", child(" ")], "blank-text"),
        ({}, ["a", {"title": "b"}], "bad-input"),
        ({}, ["a", child("b", profile="nobody")], "no-worker"),
        ({}, ["a", child("b", after=["c"])], "bad-after"),
        ({}, [child("a", after=["a"])], "bad-after"),
        ({}, [child("a", after=["b"]), child("b", after=["a"])], "bad-after"),
    ],
)
def test_a_refused_split_leaves_nothing_behind_and_the_round_goes_on(story, limits, children, code):
    root = story.mission(**limits)
    with refused(code):
        story.split(root, *children)
    assert list(root.mission.nodes) == [root.id]
    story.submit(root)


def test_a_child_waits_for_what_it_runs_after_and_reads_its_conclusion(story):
    test, fix = story.split(story.mission(), child("test", after=[" FIX "]), "fix")
    assert story.admit() == [fix]
    assert story.waiting(test) == {"reason": "after", "nodes": [fix.id]}
    story.submit(fix, "Mended the lexer.")
    assert story.admit() == [test]
    assert "> Mended the lexer." in story.prompt(test)


@pytest.mark.parametrize(
    "fail", [lambda s, node: s.give_up(node), lambda s, node: s.lose(node, "vanished", times=5)]
)
def test_a_failure_fails_all_that_runs_after_it_unrun(story, fail):
    root = story.mission()
    a, b, c = story.split(root, "a", child("b", after=["a"]), child("c", after=["b"]))
    fail(story, a)
    assert [(n.failure.cause, n.failure.prerequisite, n.attempts) for n in (b, c)] == [
        ("prerequisite", a.id, ()),
        ("prerequisite", b.id, ()),
    ]
    assert root.status == "ready"


def test_a_child_may_run_after_a_reused_one(story):
    a, b = story.split(story.mission(), "a", "b")
    _, follower = story.split(a, "b", child("then", after=["b"]))
    assert follower.after == (b,)


def test_shared_work_that_nothing_waits_for_ends_with_the_mission(story):
    root = story.mission()
    a, b = story.split(root, "a", "b")
    slow, doomed, _ = story.split(a, "slow", "doomed", child("last", after=["slow", "doomed"]))
    story.split(b, child("last"))
    story.owner(owner.cancel_below, a)
    story.give_up(doomed)
    for node in (a, b, root):
        story.submit(node)
    assert statuses(root, slow) == ["done", "failed"]


def test_naming_a_profile_neither_widens_permissions_nor_sheds_a_check(story):
    careful = WorkerSpec(kind="agent", target="a", permissions="read-only", checks=("lint",))
    bold = WorkerSpec(kind="agent", target="b", permissions="all", checks=("test",))
    root = story.mission(worker=careful, created={"profiles": {"bold": bold}})
    [a] = story.split(root, child("a", profile="bold"))
    [below] = story.split(a, "below")
    worker = below.worker
    assert (worker.target, worker.permissions, worker.checks) == (
        "b",
        "read-only",
        ("lint", "test"),
    )
