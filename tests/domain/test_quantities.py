from datetime import timedelta

import pytest

from mission_es.domain import quantities


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [
        *((typed, 90) for typed in (90, "90", "90s", " 90 S ", "1.5m", "1m30s", "1 min, 30 sec")),
        *((typed, 5_400) for typed in ("1h30m", "1h 30m", "1h,30m", "1 hour and 30 minutes")),
        ("30 min", 1_800),
        (".5h", 1_800),
        ("250ms", 0.25),
        ("2 days", 172_800),
        ("1w", 604_800),
        ("0", 0),
        (timedelta(minutes=2), 120),
    ],
)
def test_durations_are_read_as_people_type_them(typed, seconds):
    assert quantities.seconds(typed) == seconds


@pytest.mark.parametrize(
    "typed",
    [
        *("", "soon", "-5", "-5s", "1h30", "1:30", "1,5h", "5 moons", "1e3", "nan", "1.2.3s"),
        *("9" * 200, -1, float("nan"), float("inf"), True, None, [90]),
    ],
)
def test_anything_else_is_refused_with_an_example(typed):
    with pytest.raises(ValueError, match="is not a duration such as 90s") as raised:
        quantities.seconds(typed)
    assert len(str(raised.value)) < 120


def test_milliseconds_are_exact_and_a_positive_duration_stays_positive():
    assert [quantities.milliseconds(x) for x in ("1.1s", 0.07, "0.1ms", 1e-12)] == [1_100, 70, 1, 1]


@pytest.mark.parametrize(
    ("typed", "size"),
    [("256MiB", 2**28), ("512m", 2**29), ("1.5 GB", 1_500_000_000), ("1Gi", 2**30), ("0", 0)],
)
def test_sizes_are_read_as_people_type_them(typed, size):
    assert quantities.size(typed) == size


@pytest.mark.parametrize(
    ("duration_ms", "words"),
    [
        (0, "0 ms"),
        (1_250, "1.2 s"),
        (59_999, "1 min"),
        (90_000, "1 min 30 s"),
        (3_661_000, "1 h 1 min"),
    ],
)
def test_a_duration_is_spoken_in_its_two_largest_units(duration_ms, words):
    assert quantities.format_duration(duration_ms) == words


def test_an_instant_is_iso_8601_in_utc():
    assert quantities.instant(1_800_000_000_007) == "2027-01-15T08:00:00.007Z"
