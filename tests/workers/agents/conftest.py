import pytest

import mission_es.workers.agents.worker  # noqa: F401  slower than a short stale window
from mission_es import Engine
from tests.support.agents import FakeAgent


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The working directory of the test's missions."""
    directory = tmp_path / "project"
    directory.mkdir()
    monkeypatch.chdir(directory)
    return directory


@pytest.fixture
def fake(tmp_path):
    return FakeAgent(tmp_path / "fake")


@pytest.fixture
def make_engine(fake, project):
    """Engines whose agent is `fake`, with changes to its `profile` and to the settings."""

    def make(profile=None, **settings):
        agents = {"fake": fake.profile(**profile or {}), **settings.pop("agents", {})}
        return Engine(**{"agent": "fake", "agents": agents, "capacity": 4, **settings})

    return make


@pytest.fixture
async def engine(make_engine):
    async with make_engine() as engine:
        yield engine
