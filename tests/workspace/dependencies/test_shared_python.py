"""A Python outside any environment follows the work's manifests, and stays as it is."""

import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

from tests.support.packages import Environment, contents, wheel
from tests.support.sandbox import web_server
from tests.workspace.dependencies.missions import accepts, sends_back_then_accepts

LIBRARY = f"lib/python{sys.version_info.major}.{sys.version_info.minor}"


class Installation:
    """A Python that is no virtualenv. It borrows the standard library and the pip of the tests."""

    def __init__(self, path, home):
        self.path, self._built = path, path.with_name("built")
        self.site = path / LIBRARY / "site-packages"
        self.user_site = home / ".local" / LIBRARY / "site-packages"
        self.site.mkdir(parents=True)
        for each in Path(sysconfig.get_path("stdlib")).iterdir():
            if each.name != "site-packages":
                (path / LIBRARY / each.name).symlink_to(each)
        (path / "bin").mkdir()
        self.python = shutil.copy(Path(sys.executable).resolve(), path / "bin/python3")
        (path / "bin/python").symlink_to("python3")
        # Like pytest, it starts the interpreter by its path.
        (path / "bin/unit").write_text(f"#!{self.python}\nexec(open('app.py').read())\n")
        (path / "bin/unit").chmod(0o755)
        shutil.copytree(Path(sysconfig.get_path("purelib"), "pip"), self.site / "pip")

    def install(self, name, code="", needs=(), site=None):
        with zipfile.ZipFile(wheel(self._built, name, code, needs=needs)) as archive:
            archive.extractall(site or self.site)

    def contents(self):
        found = contents(self.path) | contents(self.user_site)
        return {path: found[path] for path in found if "__pycache__" not in path.parts}


def put_first(mission, prefix):
    path = (os.environ | mission.environment)["PATH"]
    mission.environment |= {"PATH": f"{prefix}/bin:{path}", "VIRTUAL_ENV": ""}


@pytest.fixture
def shared(mission, owners_home, tmp_path):
    return Installation(tmp_path / "python", owners_home)


@pytest.mark.slow_after_first
@pytest.mark.parametrize("confined", [True, False])
def test_code_that_still_imports_a_removed_package_fails(mission, repo, mode, shared, confined):
    shared.install("old", needs=["helper"])
    shared.install("helper")
    shared.install("kept")
    shared.install("mine", site=shared.user_site)
    repo.commit({"requirements.txt": "old\nkept\n", "app.py": "import kept, helper\n"})
    put_first(mission, shared.path)
    before = shared.contents()
    check = "unit || PYTHONPATH=. unit || PYTHONNOUSERSITE=1 unit || python -I $(command -v unit)"
    drop = "echo kept > requirements.txt"
    good = f"{drop}; echo 'import kept, mine' > app.py"

    assert sends_back_then_accepts(mission, check, drop, good, "--set", f"sandbox={confined}")
    assert shared.contents() == before


@pytest.mark.slow_after_first
@pytest.mark.parametrize("kind", ["user", "conda", "system-site-packages", "named in the check"])
@pytest.mark.parametrize("mode", ["no-overlays"], indirect=True)
def test_so_it_does_with_any_python_that_is_not_the_copys(
    mission, repo, mode, shared, tmp_path, kind
):
    shared.install("old", site=shared.user_site if kind == "user" else None)
    repo.commit({"requirements.txt": "old\n", "app.py": "import old\n"})
    put_first(mission, shared.path)
    check = "python app.py"
    if kind == "user":
        check = "unit || python app.py"
    elif kind == "conda":
        (shared.path / "conda-meta").mkdir()
    elif kind == "system-site-packages":
        options = ["--without-pip", "--system-site-packages", tmp_path / "env"]
        subprocess.run([shared.python, "-m", "venv", *options], check=True)
        put_first(mission, tmp_path / "env")
    else:
        put_first(mission, Installation(tmp_path / "other", tmp_path).path)
        check = f"{shared.python} app.py"
    assert not accepts(mission, check, "git rm -q requirements.txt")


def test_only_a_package_that_the_project_uses_keeps_a_removed_one(mission, repo, shared):
    for name in ("a", "b", "c"):
        shared.install(f"dep_{name}")
    shared.install("pytest", needs=["dep-a"])
    shared.install("linter", needs=["dep-b"])
    shared.install("unrelated", needs=["dep-c"])
    repo.commit({"requirements.txt": "dep-a\ndep-b\ndep-c\n", "lint.sh": "python -m linter"})
    put_first(mission, shared.path)
    check = "python -c 'import dep_a, dep_b' && ! python -c 'import dep_c'"
    assert accepts(mission, f"test -e requirements.txt || {{ {check}; }}", "rm requirements.txt")


def test_a_package_goes_whole_and_leaves_its_namespace_however_it_was_installed(
    mission, repo, shared
):
    files = dict.fromkeys(("space/a/x.py", "space/a/stray", "space/b.py", "odd.py", "_odd.py"), "")
    files |= {"space_a-1.dist-info/RECORD": "space/a/x.py,,", "space.b-1.egg-info/PKG-INFO": ""}
    files |= {"Debian-1.egg-info/top_level.txt": "odd\n", "helper-1.egg-info/top_level.txt": "_odd"}
    files["Debian-1.egg-info/PKG-INFO"] = "Name: Debian"
    files["Debian-1.egg-info/requires.txt"] = "helper"
    repo.write({shared.site / path: text for path, text in files.items()})
    code = """import importlib.metadata as m, importlib.util as u, space.b
assert not any(map(u.find_spec, ["space.a", "odd", "_odd"]))
assert not list(m.distributions(name="debian"))"""
    repo.commit({"requirements.txt": "space-a\ndebian\n", "app.py": code})
    put_first(mission, shared.path)
    assert accepts(mission, "test -e requirements.txt || unit", "rm requirements.txt")


@pytest.fixture
def index(mission, tmp_path):
    with web_server(tmp_path / "index", "127.0.0.2") as server:
        mission.environment |= {"PIP_INDEX_URL": server.url, "PIP_TRUSTED_HOST": "127.0.0.2"}
        mission.environment |= {"PIP_CONFIG_FILE": os.devnull, "PIP_RETRIES": "0"}
        yield ("--allow", f"fetch:{server.url}")


@pytest.mark.slow_after_first
@pytest.mark.parametrize("confined", [True, False])
def test_the_check_gets_upgrades_and_what_new_packages_need(
    mission, repo, mode, shared, index, tmp_path, confined
):
    shared.install("lib", "VERSION = 1")
    shared.install("old")
    wheel(tmp_path / "index", "lib", "VERSION = 2", version="2.0")
    wheel(tmp_path / "index", "new", "import old", needs=["old"])
    wheel(tmp_path / "index", "old")
    repo.commit({"requirements.txt": "lib==1.0\nold\n", "app.py": "import lib\n"})
    put_first(mission, shared.path)
    before = shared.contents()
    work = "printf 'lib==2.0\\nnew' > requirements.txt; "
    work += "echo 'import new; assert lib.VERSION == 2' >> app.py"
    check = "unit && PYTHONPATH=. unit && PYTHONNOUSERSITE=1 unit && python -I $(command -v unit)"

    assert accepts(mission, check, work, *index * confined, "--set", f"sandbox={confined}")
    assert shared.contents() == before


@pytest.mark.slow
def test_so_does_one_that_passes_the_projects_own_environment_by(
    mission, repo, shared, index, tmp_path
):
    shared.install("lib", "VERSION = 1")
    wheel(tmp_path / "index", "lib", "VERSION = 2", version="2.0")
    repo.commit({".gitignore": ".venv", "requirements.txt": "lib==1.0\n"})
    repo.commit({"app.py": "import lib; assert lib.VERSION == 1"})
    Environment(repo.path / ".venv", pip=True)
    put_first(mission, shared.path)
    upgrade = "echo lib==2.0 > requirements.txt"
    good = f"{upgrade}; sed -i s/1/2/ app.py"
    check = "unit && python $(command -v unit)"

    assert sends_back_then_accepts(mission, check, upgrade, good, *index, "--set", "sandbox=true")


def test_an_upgrade_that_cannot_be_had_fails_with_the_cause(mission, repo, shared, index):
    shared.install("lib")
    repo.commit({"requirements.txt": "lib==1.0\n", "app.py": "import lib\n"})
    put_first(mission, shared.path)
    words = ("--set", "in_place=false", "--set", "sandbox=false", "--set", "max_failures=1")
    work = "echo lib==2.0 > requirements.txt; echo ok"
    ended = mission("run", "Go", *words, "--check", "unit", "--command", work, status=1)
    assert "satisfies the requirement lib==2.0" in ended.stderr


def test_a_setup_installs_into_the_copy(mission, repo, shared, index, tmp_path):
    (shared.path / "bin/pip").write_text(f'#!/bin/sh\nexec {shared.python} -m pip "$@"\n')
    (shared.path / "bin/pip").chmod(0o755)
    wheel(tmp_path / "index", "new")
    repo.commit({"requirements.txt": "", "app.py": ""})
    put_first(mission, shared.path)
    words = ("--set", "sandbox=false", "--set", "setup=pip install -r requirements.txt")
    assert accepts(mission, "unit", "echo new > requirements.txt; echo import new > app.py", *words)
    assert not (shared.site / "new").exists()
