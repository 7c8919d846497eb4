import pytest

from tests.server.owner_api.serving import Server, write_settings
from tests.support.cli import mission  # noqa: F401


@pytest.fixture(autouse=True)
def team_settings(mission_home, tmp_path):
    write_settings(mission_home, tmp_path)


@pytest.fixture
async def unstarted(tmp_path):
    server = Server(tmp_path)
    yield server
    await server.close()


@pytest.fixture
async def server(unstarted):
    return await unstarted.start(capacity=1)


@pytest.fixture
def alice(server):
    return server.owner("alice")


@pytest.fixture
def bob(server):
    return server.owner("bob")
