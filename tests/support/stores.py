"""For a long test that runs on each kind of store."""

import pytest


def slow_on(store):
    """The run on this store is a slow test, so that only the other one is in every test run."""
    kinds = [
        pytest.param(kind, marks=[pytest.mark.slow] * (kind == store))
        for kind in ("sqlite", "postgres")
    ]
    return pytest.mark.parametrize("database_url", kinds, indirect=True)
