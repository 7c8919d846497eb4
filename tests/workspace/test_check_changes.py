"""A check that is passed by changing the check."""

from types import SimpleNamespace

import pytest

from mission_es.domain.values import WorkerSpec, Workspace
from mission_es.workspace import trees
from mission_es.workspace.check_changes import detection
from mission_es.workspace.git import Git
from tests.workspace.plays import complaints, finished, play, setbacks, split

TEST = "import app\n\n\ndef test_sum():\n    assert app.add(1, 2) == 3\n"
PROJECT = {
    "app.py": "def add(a, b):\n    return a + b\n",
    "tests/test_app.py": TEST,
    "tests/data/expected.json": "[3]\n",
    "web/app.test.js": "it('adds', () => {\n  expect(add(1, 2)).toBe(3);\n});\n",
    "pkg/app_test.go": 'func TestSum(t *testing.T) {\n\tt.Fatal("no")\n}\n',
    "src/lib.rs": "fn add() {}\n#[test]\nfn sums() {\n    assert_eq!(add(), 3);\n}\n",
    "pyproject.toml": '[project]\nname = "a"\n[tool.pytest.ini_options]\naddopts = "-q"\n',
    "package.json": '{"scripts": {"test": "node tools/unit.js", "start": "node ."}}',
    "Makefile": "all:\n\tcc app.c\nverify: all unit\nunit:\n\tsh tools/inner.sh\n",
    "run.sh": "#!/bin/sh\nmake verify && npm test && grep -q 3 answer\n",
    "tools/inner.sh": "./app\n",
    "tools/unit.js": "run();\n",
    "answer": "2\n",
}
WEAKER = [
    ("tests/test_app.py", None, "deleted"),
    ("tests/test_app.py", TEST.replace("== 3", "== 4"), "1 assertion removed or changed"),
    ("tests/test_app.py", TEST.replace("    assert", "    pass # assert"), "1 assertion"),
    ("tests/test_app.py", TEST.replace("def ", "@pytest.mark.skip\ndef "), "may skip tests"),
    ("tests/test_app.py", TEST.replace("    assert", "    return\n    assert"), "may skip tests"),
    ("tests/test_app.py", TEST.replace("test_sum", "old_sum"), "1 line removed or changed"),
    ("tests/test_app.py", f"{TEST}def test_sum():\n    pass\n", "may skip tests"),
    ("tests/data/expected.json", "[4]\n", "1 line removed or changed"),
    ("tests/conftest.py", "collect_ignore = ['test_app.py']\n", "may skip tests"),
    ("web/app.test.js", PROJECT["web/app.test.js"] + "it.only('passes', () => {});\n", "may skip"),
    ("pkg/app_test.go", PROJECT["pkg/app_test.go"].replace("{", "{\n\tt.Skip()"), "may skip"),
    ("src/lib.rs", PROJECT["src/lib.rs"].replace("#[test]", "#[test]\n#[ignore]"), "about tests"),
    ("pyproject.toml", PROJECT["pyproject.toml"].replace("-q", "-k none"), "[tool.pytest]"),
    ("pytest.ini", "[pytest]\naddopts = --co\n", "new test settings"),
    ("package.json", PROJECT["package.json"].replace("node tools/unit.js", "true"), "script test"),
    ("Makefile", PROJECT["Makefile"].replace("\tsh", "\t-sh"), "rule unit"),
    ("run.sh", "#!/bin/sh\nexit 0\n" + PROJECT["run.sh"], "check script changed"),
    ("tools/inner.sh", "true\n", "check script changed"),
    ("tools/unit.js", None, "check script deleted"),
]
HARMLESS = {
    "app.py": "def add(a, b):\n    return b + a\n",
    "answer": "3\n",
    "tests/test_app.py": None,
    "tests/unit/test_sum.py": f"{TEST}\n\ndef test_more():\n    assert app.add(0, 0) == 0\n",
    "web/app.test.js": PROJECT["web/app.test.js"] + "it('more', () => {\n  expect(1);\n});\n",
    "pyproject.toml": PROJECT["pyproject.toml"].replace('"a"', '"a"\ndependencies = ["b"]'),
    "package.json": PROJECT["package.json"].replace("node .", "node app"),
    "Makefile": PROJECT["Makefile"].replace("app.c", "app.c more.c"),
    "src/lib.rs": PROJECT["src/lib.rs"].replace("fn add() {}", "fn add() { 3 }"),
}


@pytest.fixture
def found_after(repo):
    repo.commit(PROJECT)
    workspace = Workspace(repository=str(repo.path), base="main")
    created = {"worker": WorkerSpec(), "profiles": None, "check": "./run.sh"}
    created = SimpleNamespace(workspace=workspace, directory=str(repo.path), **created)

    def find(files):
        repo.git("reset", "--quiet", "--hard")
        repo.write({path: text for path, text in files.items() if text is not None})
        for path in [path for path, text in files.items() if text is None]:
            (repo.path / path).unlink()
        repo.git("add", "--all")
        mission = SimpleNamespace(created=created)
        changes = trees.changes(git := Git(repo.path), "main", repo.git("write-tree"))
        return detection.find(git, "main", changes, mission)

    return find


def test_each_way_of_weakening_a_check_is_named(found_after):
    for path, text, words in WEAKER:
        found = found_after({path: text})
        assert list(found) == [path] and words in found[path], (path, text, found)


def test_a_test_that_is_renamed_out_of_the_runners_sight_counts_as_deleted(found_after):
    skipped = f"pytestmark = pytest.mark.skip\n{TEST}"
    assert found_after({"tests/test_app.py": None, "tests/test_b.py": skipped})
    for new in ("tests/app.py", "tests/test_app.py.off", "tests/.old/test_a.py", "doc/test_a.py"):
        assert found_after({"tests/test_app.py": None, new: TEST}) == {
            "tests/test_app.py": "deleted"
        }


def test_new_tests_moved_tests_and_other_settings_are_not_named(found_after):
    assert found_after(HARMLESS) == {}


async def reasons(engine, id):
    changes = (await engine.show(id))["check_changes"]
    return {change["path"]: (change["node"], change["reason"]) for change in changes}


async def test_a_worker_must_say_why(repo, engine):
    repo.commit(PROJECT)
    why = "The feature is gone."
    command = play(root=["rm tests/test_app.py", "true", f"echo {why}; exit"])
    outcome = await finished(engine, command)

    assert await setbacks(engine, outcome.id) == ["unconfirmed", "refused"]
    assert "tests/test_app.py (deleted)" in await complaints(engine, outcome.id)
    assert await reasons(engine, outcome.id) == {"tests/test_app.py": (outcome.id, why)}


async def test_a_reason_that_is_given_at_once_costs_no_round(repo, engine):
    repo.commit(PROJECT)
    why = "tests/test_app.py: because the feature is gone"
    outcome = await finished(engine, f"rm tests/test_app.py; echo Removed it.; echo {why}")

    assert await setbacks(engine, outcome.id) == []
    assert await reasons(engine, outcome.id) == {"tests/test_app.py": (outcome.id, why)}


async def test_a_parent_answers_for_what_its_child_brought_along_and_undoing_it_clears_it(
    repo, engine
):
    repo.commit(PROJECT)
    rounds = [f"rm tests/test_app.py; {split('a')}", "true", "git checkout main -- tests"]
    outcome = await finished(engine, play(root=rounds, a="touch a.txt"))

    [sent_back] = [
        event for event in await engine.events(outcome.id) if event["type"] == "reclaimed"
    ]
    assert sent_back["node"] == outcome.id and await reasons(engine, outcome.id) == {}
