import pytest

from tests.workspace.repository import Repository


@pytest.fixture
def repo(tmp_path, monkeypatch):
    """A repository with one commit, which is also the working directory."""
    repo = Repository(tmp_path / "project")
    repo.commit({"a": "1\n"})
    monkeypatch.chdir(repo.path)
    monkeypatch.setenv("MISSION_MEMORY_FLOOR", "0")  # a busy test machine must not close the gate
    return repo
