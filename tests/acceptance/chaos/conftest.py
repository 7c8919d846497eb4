import pytest

from tests.support.cli import mission
from tests.support.postgres import Postgres

__all__ = ["mission"]


@pytest.fixture
def own_postgres():
    """A server that the test may kill."""
    with Postgres() as server:
        yield server
