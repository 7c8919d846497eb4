import pytest

from tests.support.sandbox import as_ordinary_user
from tests.workspace.sandbox.test_secret_files import write


@pytest.fixture
def top(mission, tmp_path):
    """The mission's directory, which git doesn't track."""
    mission.wrapper, mission.directory = as_ordinary_user(), tmp_path / "plain"
    write(mission.directory, {"notes/a.txt": "mine", "b.txt": "mine too"})
    return mission.directory
