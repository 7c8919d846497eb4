"""Creating a node, and what the holder of its claim may do."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mission_es.domain import events as e
from mission_es.domain import text, views
from mission_es.domain.decide import decomposition, owner, work
from mission_es.domain.durations import durations
from mission_es.domain.evolve import BrokenLog
from mission_es.domain.values import Evidence
from tests.support.story import AGENT, HOUR, Story, child, refused, statuses


def test_a_root_is_created_ready_with_its_background(story):
    root = story.mission("Tidy", description="Tidy the parser.", context="It is slow.")
    assert (root.status, root.depth, root.mission.id) == ("ready", 1, root.id)
    assert (root.title, root.description) == ("Tidy", "Tidy the parser.")
    assert root.contexts == ("It is slow.",)


def test_a_full_machine_queues_new_work_instead_of_refusing_it():
    story = Story(capacity=1)
    first = story.mission()
    story.dispatch(first)
    second = story.mission()
    assert statuses(second, *story.split(first, "a", "b")) == ["ready"] * 3


@pytest.mark.parametrize("blank", ["", " \t\n", "\u3000", None])
def test_blank_text_is_refused_everywhere(story, blank):
    root = story.mission()
    for attempt in (
        lambda: story.mission(blank, description="d"),
        lambda: story.mission("t", description=blank),
        lambda: story.submit(root, blank),
        lambda: story.give_up(root, blank),
        lambda: story.act(work.note, root, blank),
        lambda: story.split(root, child("t", description=blank)),
        lambda: story.owner(owner.adjust, root, blank),
    ):
        with refused("blank-text"):
            attempt()


def test_text_past_its_limit_or_of_another_type_is_refused(story):
    with refused("too-large", "2,001 characters"):
        story.mission("x" * 2_001)
    with refused("bad-input", "must be text, not int"):
        story.submit(story.mission(), 7)


@pytest.mark.parametrize(
    ("declared", "weight"),
    [(None, 1), (-3, 1), (0.1, 1), (2.1, 2.25), (64, 64), (10**400, 64), (float("inf"), 64)],
)
def test_a_weight_is_clamped(story, declared, weight):
    assert story.mission(weight=declared).weight == weight


def test_an_agent_weighs_a_quarter_unless_it_declares_a_weight(story):
    assert story.mission(worker=AGENT).weight == 0.25
    assert story.mission(worker=AGENT, weight=2).weight == 2


@pytest.mark.parametrize(
    "fields", [{"weight": "x"}, {"weight": float("nan")}, {"round_limit": "soon"}]
)
def test_a_weight_or_round_limit_that_is_no_number_is_refused(story, fields):
    with refused("bad-input"):
        story.mission(**fields)


@pytest.mark.parametrize(
    ("declared", "hours"), [(None, 1), (-5, 1), ("10 min", 1), ("2h", 2), ("9d", 24), (1e99, 24)]
)
def test_a_node_may_lengthen_its_round_up_to_a_day_but_not_shorten_it(story, declared, hours):
    assert story.mission(round_limit=declared).longest_round_ms == hours * HOUR


def test_the_operators_round_limit_has_no_ceiling(story):
    assert story.mission(round_limit="2h", round_limit_ms=48 * HOUR).longest_round_ms == 48 * HOUR


def test_children_inherit_neither_weight_nor_round_limit(story):
    [a] = story.split(story.mission(weight=8, round_limit="5h"), "a")
    assert (a.weight, a.longest_round_ms) == (1, HOUR)


@pytest.mark.parametrize(
    ("ending", "code"),
    [
        (lambda story, node: story.submit(node), "terminal"),
        (lambda story, node: story.give_up(node), "terminal"),
        (lambda story, node: story.split(node, "a"), "has-children"),
        (lambda story, node: story.lose(node, "stalled"), "not-owner"),
        (lambda story, node: (story.lose(node, "stalled"), story.dispatch(node)), "not-owner"),
    ],
    ids=["submitted", "gave up", "decomposed", "taken back", "dispatched again"],
)
def test_a_claim_whose_round_is_over_can_do_nothing(story, ending, code):
    root = story.mission()
    ending(story, root)
    for call in (
        lambda: work.submit(root, 1, "again"),
        lambda: work.note(root, 1, "late"),
        lambda: work.give_up(root, 1, "late"),
        lambda: work.ask(root, 1, "which?", "this", story.now),
        lambda: decomposition.decompose(root, 1, [child("b")], story.new_id, "late"),
    ):
        with refused(code, "stop here"):
            call()


def test_each_line_of_an_analysis_is_a_note_with_its_author_and_attempt(story):
    root = story.mission()
    story.start(root, "first")
    story.act(work.note, root, "one\n\n  \r\ntwo\none")
    story.lose(root, "vanished")
    story.start(root, "second")
    story.act(work.note, root, "two\nthree")
    assert root.notes == (("one", 1, "first"), ("two", 1, "first"), ("three", 2, "second"))
    assert story.act(work.note, root, "three") == []


def test_notes_are_bounded(story):
    with refused("too-large"):
        story.act(work.note, story.mission(), "\n".join(map(str, range(work.MAX_NOTES + 1))))


def test_decomposing_needs_a_note_from_the_same_attempt_though_a_repeat_will_do(story):
    root = story.mission()
    story.act(work.note, root, "It has two parts.")
    story.lose(root, "vanished")
    with refused("analysis-missing"):
        story.act(decomposition.decompose, root, [child("a")], story.new_id)
    story.act(work.note, root, "It has two parts.")
    story.act(decomposition.decompose, root, [child("a")], story.new_id)
    assert (root.status, len(root.notes)) == ("blocked", 1)


def test_giving_up_fails_the_node_at_once_and_its_parent_reads_why(story):
    root = story.mission()
    [a] = story.split(root, "a")
    story.give_up(a, "There is no such file.")
    assert (a.status, a.result, a.failures) == ("failed", "There is no such file.", 0)
    assert "> There is no such file." in story.prompt(root)


def test_a_long_result_is_kept_whole_and_shown_as_a_head_and_a_pointer(story):
    root = story.mission()
    [a] = story.split(root, "a")
    story.submit(a, "x" * 2_000 + "tail")
    pointer = f"[4 more characters; read it whole with `mission result {a.id}`]"
    assert views.inline_result(a) == f"{'x' * 2_000}… {pointer}"
    assert f'task.read("{a.id}")' in story.prompt(root)
    assert views.task(a)["result"] == "x" * 2_000 + "tail"


def test_surrogates_and_nul_are_repaired_and_nothing_else_is_changed(story):
    root = story.mission("a\0b", description=" e\u0301\r\n\ufeff\ud800 ", context="\udc80")
    story.submit(root, "\ufeff\ud83dx😀")
    assert (root.title, root.contexts) == ("a\ufffdb", ("\ufffd",))
    assert root.description == " e\u0301\r\n\ufeff\ufffd "
    assert root.result == "\ufeff\ufffdx😀"


@settings(derandomize=True, deadline=None, database=None)
@given(st.text(st.sampled_from("a\0é😀\ufeff\ufffe\ud800\n")))
def test_repair_replaces_one_character_for_one(raw):
    assert text.repair(raw) == raw.replace("\0", "\ufffd").replace("\ud800", "\ufffd")


def test_observed_text_is_repaired_and_bounded_but_never_refused():
    output = Evidence(output="start\0" + "x" * 1_000_000 + "end").output
    assert output.startswith("start\ufffd") and output.endswith("end") and len(output) <= 8_000


def test_durations_run_from_creation_and_the_first_dispatch(story):
    root = story.mission()
    assert durations(root) == (None, None, None)
    story.now += 5
    story.lose(root, "vanished")
    assert durations(root) == (5, None, None)
    story.now += 20
    story.submit(root)
    story.now += 1_000
    assert durations(root) == (5, 20, 25)
    for view in (views.summary(root.mission), views.node_view(story.world, root, story.now)):
        assert (view["queue_ms"], view["run_ms"], view["total_ms"]) == (5, 20, 25)


def test_a_node_cancelled_before_it_ran_has_only_a_total(story):
    root = story.mission()
    story.now += 7
    story.owner(owner.cancel, root)
    assert durations(root) == (None, None, 7)


def test_durations_are_never_negative_when_the_clock_is_set_back(story):
    root = story.mission()
    story.now -= HOUR
    story.submit(root)
    assert durations(root) == (0, 0, 0)


@pytest.mark.parametrize(
    "event",
    [
        lambda id: e.Submitted(node=id, attempt=1, result="again"),
        lambda id: e.Dispatched(node=id, attempt=2, weight=1, load=0, capacity=1),
        lambda id: e.Released(node=id, attempt=1),
        lambda id: e.Noted(node=id, attempt=9, lines=()),
        lambda id: e.Answered(node=id, text="yes"),
        lambda id: e.Reserved(node="unknown", waited_ms=1),
        lambda id: e.EngineStopped(),
    ],
)
def test_the_fold_refuses_what_no_engine_could_have_written(story, event):
    root = story.mission()
    story.submit(root)
    with pytest.raises(BrokenLog):
        story.world.apply(story.world.next_record(root.id, event(root.id), story.now))
