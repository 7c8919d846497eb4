"""Admission corrected by what is measured."""

from mission_es.domain.scheduling import measures
from tests.support.story import AGENT, SECOND, Story


def weigh(story, node, samples):
    trend, weights = measures.SampleWindow(), []
    for cores in samples:
        story.now += 2 * SECOND
        events = story.record(node, measures.correct_weight(node, trend, cores, story.now))
        weights += [event.weight for event in events]
    return weights


def press(story, samples):
    trend, shares = measures.SampleWindow(), []
    for pressure in samples:
        story.now += 5 * SECOND
        events = story.engine(measures.narrow(story.world.engine, trend, pressure, story.now))
        shares += [event.share for event in events]
    return shares


def running(capacity=4, **given):
    story = Story(capacity=capacity)
    root = story.mission(**given)
    story.dispatch(root)
    return story, root


def test_a_worker_above_its_weight_counts_for_what_it_uses():
    story, root = running(worker=AGENT)
    assert weigh(story, root, [3.8] * 100) == [4]
    story.mission()
    assert story.admit() == []


def test_a_worker_never_counts_for_less_than_it_declared():
    story, root = running(weight=2)
    assert weigh(story, root, [4] * 10 + [0] * 10) == [4, 2]


def test_a_spike_or_a_missing_sample_corrects_nothing():
    story, root = running()
    assert weigh(story, root, [8, 8, 0, 8, 8, 8, None] * 20) == []
    assert weigh(story, root, [4] * 10 + [None] * 100) == [4]


def test_a_worker_that_swings_for_hours_writes_few_events():
    story, root = running()
    assert len(weigh(story, root, ([4] * 10 + [0] * 10) * 200)) <= measures.MAX_CORRECTIONS + 1


def test_sustained_pressure_narrows_admission_until_it_passes():
    story, _ = running()
    assert press(story, [90] * 50) == [0.5, 0.25]
    waiting = story.mission()
    assert story.admit() == press(story, [None] * 50) == press(story, [40] * 50) == []
    assert press(story, [5] * 50) == [1]
    assert story.admit() == [waiting]


def test_passing_pressure_narrows_nothing():
    assert press(Story(), [90, 90, 10] * 20) == []
