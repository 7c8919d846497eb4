"""Packages that the work no longer declares."""

import json
import os
import re
import subprocess

import pytest

from mission_es.workspace.dependencies import removed, requirements
from tests.support.packages import Environment, contents, fill
from tests.support.tools import program
from tests.workspace.dependencies.missions import (
    accepts,
    commands_after,
    put_on_path,
    sends_back_then_accepts,
)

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
        ("server[standard]", "", ["fast", "server", "shared"]),
        ("server", "shared", ["server"]),
        ("old-dep", "", ["old_dep"]),
    ],
)
def test_one_stays_while_anything_else_needs_it(tmp_path, before, now, expected):
    for name, needs in INSTALLED.items():
        (record := tmp_path / f"{name}-1.0.dist-info").mkdir()
        (record / "METADATA").write_text("".join(f"Requires-Dist: {each}\n" for each in needs))
    own = [tmp_path / "shop-1.0.dist-info"]
    assert removed.packages(before, now, [tmp_path], own) == expected


@pytest.mark.parametrize(("installer", "expected"), [("pip", ["a"]), ("uv", ["a", "b"])])
def test_one_that_the_owner_asked_pip_for_does_not_go_with_another(
    repo, tmp_path, installer, expected
):
    files = {"a-1.dist-info/METADATA": "Requires-Dist: b", "b-1.dist-info/REQUESTED": ""}
    files["b-1.dist-info/INSTALLER"] = installer
    repo.write({tmp_path / path: text for path, text in files.items()})
    assert removed.packages("a", "", [tmp_path], []) == expected


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("pyproject.toml", '[tool.poetry.dependencies]\nold = "^1"'),
        ("pyproject.toml", '[tool.poetry.dev-dependencies]\nold.version = "^1"'),
        ("pyproject.toml", '[tool.poetry.group.other.dependencies]\nold = [{version = "1"}]'),
        ("pyproject.toml", '[tool.hatch.envs.other]\ndependencies = ["old"]'),
        ("pyproject.toml", '[project]\ndescription = "An other"\ndependencies = ["old"]'),
        ("pyproject.toml", '[project.optional-dependencies]\nother = ["old"]'),
        ("setup.cfg", "[options.extras_require]\nother =\n  old>=1"),
        ("setup.py", 'ALL = ["old"]\nsetup(description="An other", install_requires=ALL)'),
    ],
)
def test_only_a_requirement_counts_as_naming_a_package(tmp_path, path, text):
    for name in ("old", "other"):
        (tmp_path / f"{name}-1.0.dist-info").mkdir()
    assert removed.packages(requirements.mentioned(path, text), "", [tmp_path], []) == ["old"]


def uninstalled(commands):
    return [
        each
        for command in commands
        for each in re.findall(r"then (\S+) -m pip uninstall --yes -- (.*?);", command)
    ]


@pytest.mark.parametrize(
    ("work", "is_removed"),
    [
        ("rm requirements-dev.txt", True),
        ("rm requirements-dev.txt; echo 'No old packages now' > notes.txt", True),
        ("echo > deps/more.txt", True),
        ("echo > requirements-dev.txt", True),
        ("mv requirements-dev.txt dev-requirements.txt", False),
        ("mv deps/more.txt deps/dev.list; rm requirements-dev.txt", False),
        ("echo 'old>=1' > deps/dev.in; rm requirements-dev.txt", False),
        ("echo 'dependencies: [old]' > environment.yml; rm requirements-dev.txt", False),
        ("echo 'dependency-groups.a = [\"old\"]' > pyproject.toml; rm requirements-dev.txt", False),
    ],
)
def test_a_manifest_takes_its_packages_along_unless_they_have_moved(
    repo, tmp_path, work, is_removed
):
    files = {"requirements.txt": "kept", "requirements-dev.txt": "kept\n-r deps/more.txt"}
    commands = commands_after(repo, tmp_path, {**files, "deps/more.txt": "old"}, work)
    assert uninstalled(commands) == [(".venv", "old")] * is_removed


def test_one_goes_from_every_environment_but_those_of_tox(repo, tmp_path):
    files, environments = {"requirements.txt": "old"}, (".venv", ".venv-test", ".tox/py")
    commands = commands_after(repo, tmp_path, files, "rm requirements.txt", environments)
    assert uninstalled(commands) == [(".venv", "old"), (".venv-test", "old")]


@pytest.mark.slow_after_first
@pytest.mark.parametrize("drop", ["""sed -i 's/"old"//' pyproject.toml""", "rm pyproject.toml"])
def test_code_that_still_imports_one_fails_its_check(mission, repo, tmp_path, drop):
    environment = Environment(tmp_path / "env", pip=True)
    record = "old-1.0.dist-info"
    files = {"old.py": "", f"{record}/METADATA": "Metadata-Version: 2.1\nName: old\nVersion: 1.0\n"}
    files[f"{record}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{record}/RECORD"])
    repo.write({environment.site / path: text for path, text in files.items()})
    manifest = '[project]\nname = "app"\ndependencies = ["old"]\n'
    repo.commit({"pyproject.toml": manifest, "app.py": "import old\n", "check.py": "import app\n"})
    mission.environment |= environment.activated(os.environ | mission.environment)
    before = contents(environment.path)

    assert sends_back_then_accepts(mission, "python check.py", drop, f"{drop}; echo > app.py")
    assert contents(environment.path) == before


def test_a_workspace_is_installed_again_without_a_deleted_member(mission, repo, tmp_path):
    members = {"a/package.json": '{"dependencies": {"old": "1"}}', "b/package.json": "{}"}
    repo.commit({".gitignore": "node_modules", "package.json": '{"workspaces": ["*"]}', **members})
    repo.write({"node_modules/old": ""})
    put_on_path(mission, tmp_path / "tools", "npm", "rm node_modules/old")
    assert not accepts(mission, "test -e node_modules/old", "git rm -qr a")


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    ("manifest", "installed"),
    [("package.json", "node_modules/1.txt"), ("composer.json", "vendor/autoload.php")],
)
def test_installed_packages_go_with_their_manifest(mission, repo, manifest, installed):
    directory = os.path.dirname(installed)
    repo.commit({".gitignore": directory, manifest: "{}"})
    fill(repo.path / directory)
    repo.write({installed: ""})
    assert not accepts(mission, f"test -e {installed}", f"git rm -q {manifest}")


def test_an_included_file_counts_whatever_its_name(repo, tmp_path):
    files = {"requirements.txt": "-r deps/base.in", "deps/base.in": "old\nkept"}
    commands = commands_after(repo, tmp_path, files, "sed -i s/old/new/ deps/base.in")
    assert uninstalled(commands) == [(".venv", "old")]
    assert "install -r ./deps/base.in;" in commands[-1]


LOCKED = '[[package]]\nname = "{}"\nversion = "{}"\nsource.registry = "index"\n'


@pytest.mark.parametrize(
    ("path", "entry"),
    [("requirements.txt", "{}=={}\n"), *((f"{n}.lock", LOCKED) for n in ("uv", "poetry", "pdm"))],
)
@pytest.mark.parametrize("version", [1, 2])
def test_one_goes_that_only_the_old_version_of_another_needed(repo, tmp_path, path, entry, version):
    files = {"pyproject.toml": 'project.dependencies = ["kept"]'}
    files[path] = entry.format("kept", 1) + entry.format("old", 1)
    repo.commit({".gitignore": ".venv"})
    repo.write({".venv/lib/3/site-packages/kept-1.dist-info/METADATA": "Requires-Dist: old"})
    work = f"echo '{entry.format('kept', version)}' > {path}"
    commands = commands_after(repo, tmp_path, files, work)
    assert uninstalled(commands) == [(".venv", "old")] * (version == 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ignored", "work"),
    [
        ("vendor", "git rm -q composer.json composer.lock"),
        ("vendor", 'sed -i \'s,"a/old": "1.0",,\' composer.json'),
        ("vendor\ncomposer.lock", 'sed -i \'s,"a/old": "1.0",,\' composer.json'),
    ],
)
def test_php_that_still_calls_one_fails_its_check(mission, repo, tmp_path, ignored, work):
    composer = program("composer", debian=["composer"])
    mission.environment |= {
        "PATH": f"{os.environ['PATH']}{os.pathsep}{composer.parent}",
        "COMPOSER_ALLOW_SUPERUSER": "1",
        "COMPOSER_DISABLE_NETWORK": "1",
        "COMPOSER_HOME": str(tmp_path / "composer"),
    }
    old = {"name": "a/old", "version": "1.0", "autoload": {"files": ["old.php"]}}
    places = [{"packagist.org": False}, {"type": "path", "url": "old"}]
    files = {"old/composer.json": json.dumps(old), "old/old.php": "<?php function old() {}"}
    files["composer.json"] = json.dumps({"repositories": places, "require": {"a/old": "1.0"}})
    repo.write(files)
    subprocess.run(
        [composer, "--quiet", "install"], env=os.environ | mission.environment, check=True
    )
    repo.commit({".gitignore": ignored})
    repo.git("add", "--all")
    repo.commit({"app.php": '<?php require "vendor/autoload.php"; old();'})
    assert not accepts(mission, "php app.php", work)
    assert accepts(mission, "php app.php", "touch new")
