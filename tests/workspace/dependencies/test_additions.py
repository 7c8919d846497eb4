"""What the work adds to a manifest is installed, wherever the project keeps its requirements."""

import pytest

from tests.workspace.dependencies.missions import commands_after

SETUP = 'MORE = {"test": ["kept"]}\nMORE["dev"] = ["old"] + BASE\nsetup(extras_require=MORE)'
POETRY = {"pyproject.toml": '[tool.poetry.group.test.dependencies]\nold = "*"'}
OPTIONAL = {
    "poetry.lock": "",
    "pyproject.toml": """[project.optional-dependencies]
        cpu = ["old-a"]
        gpu = ["old-a"]
        same = ["kept"]
        [tool.poetry.group.lint]
        optional = true
        dependencies.old = "*"
    """,
}
LOCKED = '[[package]]\nname = "{}"\nversion = "{}"\n'


@pytest.mark.parametrize(
    ("files", "path", "expected"),
    [
        ({"requirements.txt": "-r a/b.txt", "a/b.txt": "old"}, "a/b.txt", "install -r ./a/b.txt;"),
        ({"setup.cfg": "[options.extras_require]\ntest = old"}, "setup.cfg", "install -- new;"),
        ({"setup.py": SETUP}, "setup.py", "install -- new;"),
        ({"pyproject.toml": 'tool.pdm.dev-dependencies.a = ["old"]'}, "*.toml", "install -- new;"),
        (POETRY, "pyproject.toml", "poetry install && rm poetry.lock"),
        ({**POETRY, "poetry.lock": ""}, "pyproject.toml", "poetry install;"),
        (OPTIONAL, "pyproject.toml", "poetry install --extras=cpu --with=lint"),
        ({"Cargo.lock": "old"}, "Cargo.lock", "cargo fetch --locked"),
        ({"go.mod": "require old v1.0.0", "go.sum": ""}, "go.mod", "go mod download"),
    ],
)
def test_a_new_dependency_is_installed(repo, tmp_path, files, path, expected):
    assert expected in commands_after(repo, tmp_path, files, f"sed -i s/old/new/ {path}")[-1]


@pytest.mark.parametrize(("path", "entry"), [("pins.txt", "{}=={}\n"), ("pdm.lock", LOCKED)])
def test_a_new_pin_applies_to_what_is_installed_and_adds_nothing(repo, tmp_path, path, entry):
    pins = entry.format("old", 1) + entry.format("absent", 1) + entry.format("kept", 3)
    files = {"requirements.txt": "-c pins.txt\nold\nkept", path: pins}
    [command] = commands_after(repo, tmp_path, files, f"sed -i s/1/2/ {path}")
    assert "install -- old==2;" in command


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("pyproject.toml", "["),
        ("pyproject.toml", "project = 1\\ntool.poetry.group = [1]"),
        ("setup.py", "setup(install_requires=[\\0"),
        ("setup.cfg", "no section"),
        ("pdm.lock", "package = [1]"),
        ("docs/pins.txt", "-c pins.txt\\n-r a\\0b\\n-r ../../outside.txt"),
    ],
)
def test_a_broken_manifest_is_left_for_the_check(repo, tmp_path, path, text):
    files = {"requirements.txt": "-c docs/pins.txt", path: ""}
    commands = commands_after(repo, tmp_path, files, f"printf -- '{text}' > {path}")
    assert not any("install -- " in each for each in commands)
