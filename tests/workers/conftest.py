import pytest

from mission_es import Engine


@pytest.fixture
async def engine(tmp_path, monkeypatch):
    """A running engine, whose missions work in an empty directory."""
    monkeypatch.chdir(tmp_path)
    async with Engine(capacity=4) as engine:
        yield engine
