"""Packages that the work no longer declares."""

import os

import pytest

from mission_es.workspace.dependencies import manifests, removed
from mission_es.workspace.git import Git
from tests.support.packages import Environment, contents, fill
from tests.workspace.dependencies.missions import accepts, put_on_path, sends_back_then_accepts

INSTALLED = {
    "shop": ["old-dep", "helper"],
    "Old_Dep": ["helper"],
    "helper": [],
    "server": ["shared>=1", 'fast; extra == "standard"', "helper; extra == 'test'"],
    "shared": [],
    "fast": [],
    "pip": [],
}


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        ("old-dep>=1\nhelper\nabsent", "server  # not old-dep", ["helper", "old_dep"]),
        ("old-dep\nhelper\npip", "old.dep", []),
        ("shared\nfast", "server", ["fast"]),
        ("shared\nfast", "server[standard]", []),
        ("server  # with fast", "server", []),
    ],
)
def test_one_stays_while_anything_else_needs_it(tmp_path, before, now, expected):
    for name, needs in INSTALLED.items():
        (record := tmp_path / f"{name}-1.0.dist-info").mkdir()
        (record / "METADATA").write_text("".join(f"Requires-Dist: {each}\n" for each in needs))
    own = [tmp_path / "shop-1.0.dist-info"]
    assert removed.packages(before, now, [tmp_path], own) == expected


@pytest.mark.parametrize("table", ["dependencies", "dev-dependencies", "group.test.dependencies"])
def test_poetrys_own_tables_count(repo, tmp_path, table):
    repo.commit({"pyproject.toml": f'[tool.poetry.{table}]\nold-dep = "^1"\nhelper = "*"\n'})
    repo.write({"pyproject.toml": f'[tool.poetry.{table}]\nhelper = "*"\n'})
    for name in ("old_dep", "helper"):
        (tmp_path / f"{name}-1.0.dist-info").mkdir()
    texts = manifests.python_declarations(Git(repo.path), "HEAD", repo.path, ["pyproject.toml"], [])
    assert removed.packages(*texts, [tmp_path], []) == ["old_dep"]


def test_code_that_still_imports_one_fails_its_check(mission, repo, tmp_path):
    environment = Environment(tmp_path / "env", pip=True)
    record = "old-1.0.dist-info"
    files = {"old.py": "", f"{record}/METADATA": "Metadata-Version: 2.1\nName: old\nVersion: 1.0\n"}
    files[f"{record}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{record}/RECORD"])
    repo.write({environment.site / path: text for path, text in files.items()})
    manifest = '[project]\nname = "app"\ndependencies = ["old"]\n'
    repo.commit({"pyproject.toml": manifest, "app.py": "import old\n", "check.py": "import app\n"})
    mission.environment |= environment.activated(os.environ | mission.environment)
    before, drop = contents(environment.path), """sed -i 's/"old"//' pyproject.toml"""

    assert sends_back_then_accepts(mission, "python check.py", drop, f"{drop}; echo > app.py")
    assert contents(environment.path) == before


def test_a_workspace_is_installed_again_without_a_deleted_member(mission, repo, tmp_path):
    members = {"a/package.json": '{"dependencies": {"old": "1"}}', "b/package.json": "{}"}
    repo.commit({".gitignore": "node_modules", "package.json": '{"workspaces": ["*"]}', **members})
    repo.write({"node_modules/old": ""})
    put_on_path(mission, tmp_path / "tools", "npm", "rm node_modules/old")
    assert not accepts(mission, "test -e node_modules/old", "git rm -qr a")


def test_node_modules_go_with_their_manifest(mission, repo):
    repo.commit({".gitignore": "node_modules", "package.json": "{}"})
    fill(repo.path / "node_modules")
    assert not accepts(mission, "test -e node_modules/1.txt", "git rm -q package.json")
