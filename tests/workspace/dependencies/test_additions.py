"""What the work adds to a manifest is installed, wherever the project keeps its requirements."""

import pytest

from tests.workspace.dependencies.missions import commands_after

SETUP = 'MORE = {"test": ["kept"]}\nMORE["dev"] = ["old"] + BASE\nsetup(extras_require=MORE)'
POETRY = {"pyproject.toml": '[tool.poetry.group.test.dependencies]\nold = "*"'}


@pytest.mark.parametrize(
    ("files", "path", "expected"),
    [
        ({"requirements.txt": "-r a/b.txt", "a/b.txt": "old"}, "a/b.txt", "install -r ./a/b.txt;"),
        ({"setup.cfg": "[options.extras_require]\ntest = old"}, "setup.cfg", "install -- new;"),
        ({"setup.py": SETUP}, "setup.py", "install -- new;"),
        ({"pyproject.toml": 'tool.pdm.dev-dependencies.a = ["old"]'}, "*.toml", "install -- new;"),
        (POETRY, "pyproject.toml", "poetry install && rm poetry.lock"),
        ({**POETRY, "poetry.lock": ""}, "pyproject.toml", "poetry install;"),
        ({"Cargo.lock": "old"}, "Cargo.lock", "cargo fetch --locked"),
        ({"go.mod": "require old v1.0.0", "go.sum": ""}, "go.mod", "go mod download"),
    ],
)
def test_a_new_dependency_is_installed(repo, tmp_path, files, path, expected):
    assert expected in commands_after(repo, tmp_path, files, f"sed -i s/old/new/ {path}")[-1]


def test_a_new_constraint_applies_to_what_is_installed_and_adds_nothing(repo, tmp_path):
    files = {"requirements.txt": "-c pins.txt\nold\nkept", "pins.txt": "old==1\nabsent==1\nkept"}
    [command] = commands_after(repo, tmp_path, files, "sed -i s/1/2/ pins.txt")
    assert "install -- old==2;" in command
