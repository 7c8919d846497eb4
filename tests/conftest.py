import os
import shutil
import signal

import pytest

from tests.support.postgres import Postgres
from tests.support.tools import bubblewrap


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    seen = set()
    for item in items:
        if item.get_closest_marker("slow_after_first"):
            if item.function in seen:
                item.add_marker("slow")
            seen.add(item.function)


@pytest.fixture(scope="session", autouse=True)
def terminal_signals():
    """A run under `nohup` or in the background ignores these, and so would what it starts."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def mission_home(tmp_path_factory, monkeypatch):
    """A private state directory, and none of the developer's own settings."""
    for name in [name for name in os.environ if name.startswith("MISSION_")]:
        monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("MISSION_HOME", str(home))
    return home


@pytest.fixture(scope="session", autouse=True)
def sandbox_program():
    """Agents are confined by default, so bubblewrap is installed where it is missing."""
    directory = str(bubblewrap().parent)
    if shutil.which("bwrap") != f"{directory}/bwrap":
        os.environ["PATH"] = f"{directory}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture(scope="session")
def postgres():
    """The shared server. A test that kills a server starts a `Postgres` of its own."""
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    """An empty PostgreSQL database."""
    url = postgres.create_database()
    yield url
    postgres.drop_database(url)


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    """An empty store of each kind. None means SQLite in the state directory."""
    return request.getfixturevalue("postgres_url") if request.param == "postgres" else None
