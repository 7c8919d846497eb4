import pytest

from mission_es.domain.status import is_failure, mission_state


@pytest.mark.parametrize(
    ("status", "paused", "questions", "state"),
    [
        ("ready", False, 0, "queued"),
        ("interrupted", False, 0, "queued"),
        ("blocked", False, 0, "running"),
        ("blocked", False, 2, "asking"),
        ("blocked", True, 2, "paused"),
        ("failed", False, 0, "failed"),
    ],
)
def test_a_mission_has_one_state(status, paused, questions, state):
    assert mission_state(status, paused, questions) == state


def test_an_attempt_that_still_runs_is_no_failure():
    assert not is_failure(None) and not is_failure("asked") and is_failure("gave-up")
