"""Decisions: functions that look at the state and return events, or raise a `Refusal`."""
