import os

import pytest

from mission_es import Engine
from tests.support.agents import FakeAgent
from tests.support.cli import Mission
from tests.support.sandbox import MODES, as_ordinary_user, machine
from tests.support.tools import program
from tests.workspace.receiver import Receiver
from tests.workspace.repository import Repository


@pytest.fixture
def empty(tmp_path, monkeypatch):
    """A repository with no commit, on a machine where git knows no identity."""
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    repository = Repository(tmp_path / "mon dépôt")
    monkeypatch.chdir(repository.path)
    return repository


@pytest.fixture
def repo(empty):
    empty.commit({"shared.txt": "one\n", "lib/code.txt": "code\n", ".gitignore": "*.log\n"})
    return empty


@pytest.fixture
async def engine(empty):
    async with Engine(capacity=4, in_place=False, cooldown=0) as engine:
        yield engine


@pytest.fixture
def fake(tmp_path):
    return FakeAgent(tmp_path / "fake")


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def mission(mission_home, repo):
    command = Mission(mission_home, repo.path)
    command.environment["MISSION_CAPACITY"] = "4"
    yield command
    command.close()


@pytest.fixture
def lfs(repo, monkeypatch):
    """Git LFS is installed in the repository, for `assets/*.bin`."""
    _put_on_path(monkeypatch, program("git-lfs", debian=["git-lfs"], conda=["git-lfs"]))
    repo.git("lfs", "install", "--local", "--skip-repo")
    repo.commit({".gitattributes": "assets/*.bin filter=lfs diff=lfs merge=lfs -text\n"})


@pytest.fixture
def git_crypt(repo, monkeypatch):
    """The repository is unlocked, and encrypts `*.vault`."""
    _put_on_path(monkeypatch, program("git-crypt", debian=["git-crypt"], conda=["git-crypt"]))
    repo.git("crypt", "init")
    repo.commit({".gitattributes": "*.vault filter=git-crypt diff=git-crypt\n"})


def _put_on_path(monkeypatch, path):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{path.parent}")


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


@pytest.fixture
def ordinary_user(mission):
    mission.wrapper = as_ordinary_user()
