import pytest

from mission_es.domain import events as e
from mission_es.domain.decide import budget, owner, work
from mission_es.domain.decide.retry import retry
from mission_es.domain.values import Budget
from tests.support.story import HOUR, MINUTE, refused, statuses, told


def limited(story, **limits):
    return story.mission(created={"budget": Budget(**limits)})


def use(story, node, **totals):
    claim = len(node.attempts) if node.live else story.claim(node)
    story.record(node, work.report_usage(node, e.Used(node=node.id, attempt=claim, **totals)))
    story.record(node, budget.enforce(node.mission, story.now))


@pytest.mark.parametrize(
    ("limit", "half"),
    [({"max_cost": 0.5}, {"cost": 0.25}), ({"max_tokens": 10}, {"output_tokens": 5})],
)
def test_reaching_a_limit_stops_every_worker_mid_round_at_no_charge(story, limit, half):
    root = limited(story, **limit)
    a, b = story.split(root, "a", "b")
    use(story, a, **half)
    assert not root.mission.paused
    use(story, b, **half)
    assert (root.mission.paused.cause, told(root)) == ("budget", ["paused"])
    assert statuses(a, b) == ["interrupted"] * 2 and a.failures == b.failures == 0


def test_reports_are_totals_and_attempts_add_up(story):
    root = story.mission()
    for cost in (0.1, 0.2, 0.2):
        use(story, root, cost=cost)
    story.lose(root, "vanished")
    use(story, root, cost=0.1)
    assert root.mission.cost == 0.3
    assert sum(isinstance(record.event, e.Used) for record in story.records) == 3


def test_a_report_that_leaves_a_total_out_neither_drops_nor_doubles_it(story):
    root = story.mission()
    use(story, root, cost=1, input_tokens=10)
    use(story, root, output_tokens=5)
    use(story, root, cost=1.5)
    assert (root.mission.cost, root.mission.tokens) == (1.5, 15)


def test_cost_that_is_not_reported_is_unknown_and_not_zero(story):
    root = story.mission()
    use(story, root, input_tokens=10)
    assert (root.mission.tokens, root.mission.cost) == (10, None)


def test_usage_counts_until_the_worker_has_ended(story):
    root = limited(story, max_cost=1)
    story.submit(root, ended=False)
    use(story, root, cost=2)
    assert (root.mission.cost, root.mission.paused) == (2, None)
    story.release(root)
    assert work.report_usage(root, e.Used(node=root.id, attempt=1, cost=3)) == []


def test_resuming_needs_a_higher_limit_and_keeps_the_others(story):
    root = limited(story, max_cost=1, max_tokens=100)
    use(story, root, cost=1)
    with refused("budget-spent", r"limit is \$1.00"):
        story.owner(owner.resume, root, now=story.now)
    story.owner(owner.resume, root, now=story.now, budget=Budget(max_cost=2))
    assert (root.mission.paused, root.mission.budget) == (None, Budget(max_cost=2, max_tokens=100))


def test_a_retry_is_no_way_around_a_spent_budget(story):
    root = limited(story, max_cost=1)
    use(story, root, cost=1)
    story.release(root)
    story.owner(owner.cancel, root)
    story.owner(retry, root)
    assert (story.admit(), root.mission.paused.cause) == ([], "budget")


def test_the_time_limit_leaves_out_pauses_and_the_time_before_a_retry(story):
    root = limited(story, deadline_ms=HOUR)
    story.now += 10 * MINUTE
    story.owner(owner.pause, root)
    story.now += 9 * HOUR
    assert budget.due(root.mission) is None
    story.owner(owner.resume, root, now=story.now)
    story.give_up(root)
    story.now += 9 * HOUR
    story.owner(retry, root)
    due = story.now + 50 * MINUTE
    assert budget.due(root.mission) == due
    assert budget.enforce(root.mission, due - 1) == []
    assert budget.enforce(root.mission, due)[0].reason == "It has reached its time limit of 1 h."
