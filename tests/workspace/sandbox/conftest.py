import pytest

from tests.support.sandbox import MODES, machine


@pytest.fixture
def owners_home(tmp_path, mission):
    home = tmp_path / "owner"
    home.mkdir()
    mission.environment["HOME"] = str(home)
    return home


@pytest.fixture(params=MODES)
def mode(request, mission, tmp_path):
    """Runs the test on each kind of machine that has a sandbox."""
    mission.environment |= machine(request.param, tmp_path)
    return request.param
