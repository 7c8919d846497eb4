from mission_es.domain.decide import owner
from mission_es.domain.decide.retry import retry
from tests.support.story import child, refused, statuses, told


def test_a_retry_reopens_the_node_and_its_failed_ancestors_and_keeps_done_work(story):
    root = story.mission()
    middle, done, other = story.split(root, "middle", "done", "other")
    [leaf] = story.split(middle, "leaf")
    story.submit(done)
    for node in (other, leaf, middle, root):
        story.give_up(node)
    story.owner(retry, leaf)
    assert statuses(leaf, middle, root) == ["ready", "blocked", "blocked"]
    assert statuses(done, other) == ["done", "failed"]


def test_budgets_start_afresh_and_history_and_corrections_stay(story):
    root = story.mission()
    story.owner(owner.adjust, root, "Use tabs.")
    story.lose(root, "stalled", times=5)
    story.owner(retry, root)
    assert (root.failures, root.stalls, root.troubled, root.result) == (0, 0, False, None)
    assert len(root.attempts) == 5
    assert "Use tabs." in story.prompt(root)


def test_a_mission_that_runs_again_is_reported_and_read_again(story):
    root = story.mission()
    story.give_up(root)
    story.owner(owner.read_result, root)
    story.owner(retry, root)
    story.submit(root)
    assert told(root) == ["ended", "ended"] and not root.mission.read


def test_what_failed_by_running_after_the_node_is_reopened(story):
    nodes = story.split(story.mission(), "a", child("b", after=["a"]), child("c", after=["b"]))
    story.give_up(nodes[0])
    story.owner(retry, nodes[0])
    assert statuses(*nodes) == ["ready"] * 3


def test_a_follower_comes_back_only_once_all_that_it_needs_is_retried(story):
    a, b, both = story.split(story.mission(), "a", "b", child("both", after=["a", "b"]))
    story.give_up(a)
    story.give_up(b)
    story.owner(retry, a)
    assert statuses(b, both) == ["failed", "failed"]
    story.owner(retry, b)
    assert both.status == "ready"


def test_retrying_a_follower_reopens_what_it_runs_after(story):
    a, b = story.split(story.mission(), "a", child("b", after=["a"]))
    story.give_up(a)
    story.owner(retry, b)
    assert statuses(a, b) == ["ready", "ready"]


def test_one_cancel_is_undone_together_and_an_earlier_one_stays(story):
    root = story.mission()
    [earlier] = story.split(root, "earlier")
    story.owner(owner.cancel_below, root)
    a, b = story.split(root, "a", "b")
    story.owner(owner.cancel, root)
    story.owner(retry, a)
    assert statuses(root, a, b, earlier) == ["blocked", "ready", "ready", "failed"]


def test_a_retry_is_refused_where_a_parent_is_running_or_done(story):
    root = story.mission()
    [a] = story.split(root, "a")
    story.give_up(a)
    story.dispatch(root)
    with refused("not-retryable", "running"):
        story.owner(retry, a)
    story.submit(root)
    with refused("not-retryable", "done"):
        story.owner(retry, a)


def test_only_a_failed_node_of_an_open_mission_is_retried(story):
    root = story.mission()
    with refused("not-failed"):
        story.owner(retry, root)
    story.give_up(root)
    story.owner(owner.read_result, root)
    story.owner(owner.finish, root)
    with refused("closed"):
        story.owner(retry, root)


def test_a_retried_node_waits_for_its_cancelled_worker_to_end(story):
    root = story.mission()
    story.dispatch(root)
    story.owner(owner.cancel, root)
    story.owner(retry, root)
    assert (story.admit(), story.reason(root)) == ([], "stopping")
    story.release(root)
    assert story.admit() == [root]


def test_one_failed_leaf_of_a_hundred_nodes_runs_only_itself_and_its_ancestors(story):
    root = story.mission(max_children=10)
    groups = story.split(root, *(f"group {n}" for n in range(9)))
    leaves = [x for g in groups for x in story.split(g, *(f"{g.title}.{n}" for n in range(10)))]
    path = [leaves[0], groups[0], root]
    for node in (*leaves, *groups, root):
        (story.give_up if node in path else story.submit)(node)
    story.owner(retry, leaves[0])
    ran = []
    while started := story.admit():
        ran += started
        story.submit(started[0])
    assert (len(root.mission.nodes), ran, root.status) == (100, path, "done")
