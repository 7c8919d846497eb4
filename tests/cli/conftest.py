import pytest

from tests.support.cli import mission  # noqa: F401

WORKERS = '''
import os, pathlib, time
from mission_es import Child, GiveUp, Split

def called(task):
    with open("calls", "a") as file:
        file.write(f"{task.title} {os.getpid()}\\n")

def tree(task):
    """Two leaves end at once, and two only when the file `go` exists."""
    called(task)
    if task.children:
        return " ".join(child.result for child in task.children)
    if task.depth == 1:
        return Split("in parts", [Child(name, name) for name in ("a", "b", "slow1", "slow2")])
    while task.title.startswith("slow") and not pathlib.Path("go").exists():
        task.progress()
        time.sleep(0.02)
    return task.title

def picky(task):
    return "mended" if pathlib.Path("go").exists() else GiveUp("there is no file named go")
'''


@pytest.fixture
def workers(mission):  # noqa: F811
    """A module `workers` in the mission's directory, and the calls that its functions have had."""
    (mission.directory / "workers.py").write_text(WORKERS)
    mission.environment["MISSION_CAPACITY"] = "4"
    calls = mission.directory / "calls"
    calls.touch()
    return lambda: [
        (line.split()[0], int(line.split()[-1])) for line in calls.read_text().splitlines()
    ]


@pytest.fixture
def on_each_store(mission, database_url):  # noqa: F811
    if database_url:
        mission.environment["MISSION_DATABASE_URL"] = database_url
    yield
    mission.close()
