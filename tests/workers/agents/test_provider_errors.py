"""Errors as real agents pass them on. The kinds and times in the data are model-labelled."""

import json
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from mission_es.workers.agents import outages, reset_times
from mission_es.workers.agents.json_rpc import RequestError

NOON = datetime(2027, 1, 2, 12, tzinfo=UTC).timestamp()
LINES = Path(__file__).with_name("provider_errors.jsonl").read_text().splitlines()


@pytest.fixture(autouse=True)
def at_noon_in_utc():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        patch.setattr(time, "time", lambda: NOON)
        yield
    time.tzset()


@pytest.mark.parametrize("case", [*map(json.loads, LINES)], ids=lambda case: case["message"][:50])
def test_a_real_error_gets_its_kind_and_its_reset_time(case):
    if case["code"] is None:
        found = outages.from_text(case["message"])
    else:
        error = RequestError(case["code"], case["message"], case.get("data"))
        found = outages.from_error(error, case.get("after_retrying"), case.get("status"))
    assert (found and found.kind) == case["kind"]
    reset_at = getattr(found, "reset_at", None)
    assert (reset_at and reset_at - NOON) == case["reset_after_s"]


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("You're out of extra usage · resets 4pm (America/New_York)", "quota"),
        ("400 Access denied, please make sure your account is in good standing.", "quota"),
        ("Your access token could not be refreshed. Please log out and sign in again.", "login"),
        ("API Error: The socket connection was closed unexpectedly.", "server"),
        ("API Error: 524 A timeout occurred", "server"),
        ("API Error: 403 Your project does not have access to model gpt-9", "unknown-model"),
        ("No endpoints found that support tool use.", "unknown-model"),
        ("Input data may contain inappropriate content.", "bad-request"),
        ("You hit your spend cap set in your workspace.", "quota"),
        (
            "Server is temporarily limiting requests (not your usage limit) · Rate limited",
            "rate-limit",
        ),
        ("API Error: terminated", "server"),
        ("Context is too large to send safely after automatic compression.", "bad-request"),
        ("Premature close", "server"),
        ("Free usage exceeded, subscribe to Go", "quota"),
        ("No payment method", "quota"),
        ("This request requires more credits, or fewer max_tokens.", "quota"),
        ("You have hit your rate limit.", "rate-limit"),
        ("Too many tokens, please wait before trying again.", "rate-limit"),
        ("The security token included in the request is expired", "login"),
        ("An error occurred while processing your request. You can retry your request", "server"),
        ("No capacity available for model pro on the server", "server"),
        ("Range of input length should be [1, 129024]", "bad-request"),
        ("API Error: Stream idle timeout - partial response received", "server"),
        ("upstream connect error or disconnect/reset before headers", "server"),
        ("API Error: 400 tools.3.name: authenticate_user must be unique", "bad-request"),
    ],
)
def test_an_error_without_a_code_is_known_by_its_words(message, kind):
    assert outages.from_text(message).kind == kind


@pytest.mark.parametrize(
    ("status", "message", "kind"),
    [
        (400, "Budget has been exceeded! Current cost: 10.2, Max budget: 10.0", "quota"),
        (400, "Billing hard limit has been reached", "quota"),
        (403, "Key limit exceeded (total limit).", "quota"),
        (429, "Your prepayment credits are depleted.", "quota"),
        (400, "User location is not supported for the API use.", "login"),
        (400, "The field api_key is not permitted here.", "bad-request"),
        (400, "The provided model identifier is invalid.", "unknown-model"),
        (400, "The model `old` has been decommissioned.", "unknown-model"),
        (403, "You don't have access to the model with the specified model ID.", "unknown-model"),
        (404, "model: claude-sonet-4", "unknown-model"),
        (503, "The moderation service is unavailable.", "server"),
    ],
)
def test_words_tell_apart_the_meanings_of_one_status(status, message, kind):
    assert outages.from_error(RequestError(-32603, message), status=status).kind == kind


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("resets 12am (UTC)", "2027-01-03T00:00Z"),
        ("resets 12pm (UTC)", "2027-01-02T12:00Z"),
        ("resets 11:58am", "2027-01-02T11:58Z"),
        ("resets Jan 5, 9am (America/New_York)", "2027-01-05T14:00Z"),
        ("resets Jan 1 at 9am", "2028-01-01T09:00Z"),
        ("try again at Jan 9th, 2027 8:30 PM.", "2027-01-09T20:30Z"),
        ("blocked until 2027-01-03T01:02:03.456+05:30", "2027-01-02T19:32:03Z"),
        ("resets Mon 12:00am", "2027-01-04T00:00Z"),
        ("resets Saturday at 9am", "2027-01-09T09:00Z"),
        ("will reset at 3pm PST", "2027-01-02T23:00Z"),
        ("usage limit reached|1798930800", "2027-01-02T23:00Z"),
        ("resets 8pm (Nowhere/Land)", None),
        ("resets 25:61", None),
        ("resets 5 times a day", None),
    ],
)
def test_a_clock_time_is_its_next_occurrence(text, expected):
    assert reset_times.stated_time(text, NOON) == reset_times.iso_time(expected)


def test_a_wait_that_is_asked_for_is_the_reset_time():
    assert outages.from_text("429 Please wait 42 seconds before retrying.").reset_at == NOON + 42
