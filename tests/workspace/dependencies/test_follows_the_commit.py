"""Nothing that was installed or built from the owner's files stands in for the commit's."""

import json
import os

import pytest

from mission_es.workspace.dependencies import builds, entry_points, installed_copies
from mission_es.workspace.dependencies.python import Distribution
from mission_es.workspace.git import Git
from tests.support.packages import Environment, contents, fill
from tests.workspace.dependencies.missions import accepts, put_on_path, sends_back_then_accepts


@pytest.mark.slow_after_first
@pytest.mark.parametrize("setup", [None, "npm install; echo patched > notes"])
def test_an_install_does_not_mend_the_commit_for_the_check(mission, repo, tmp_path, setup):
    repo.commit({"package.json": "{}", "package-lock.json": "{}", "notes": ""})
    put_on_path(mission, tmp_path / "tools", "npm", "cp package.json package-lock.json")
    add = """echo '{"dependencies": {"a": "1"}}' > package.json"""
    check = "cmp package.json package-lock.json" + " && grep patched notes" * bool(setup)
    words = ("--set", f"setup={setup}") if setup else ()
    assert sends_back_then_accepts(mission, check, add, f"{add}; npm install", *words)


@pytest.mark.slow_after_first
@pytest.mark.parametrize("mode", ["overlays", "no-mounts"], indirect=True)
def test_a_dependency_that_was_copied_from_the_project_follows_it(mission, repo, mode):
    manifest = json.dumps({"dependencies": {"lib": "file:./lib"}})
    library = {"a.sh": "true", "old.sh": "true"}
    repo.commit({".gitignore": "node_modules", "package.json": manifest})
    repo.commit({f"lib/{name}": text for name, text in library.items()})
    store = "node_modules/.pnpm/lib@file+lib/node_modules/lib"
    repo.write({f"{store}/{name}": text for name, text in library.items()})
    (repo.path / "node_modules/lib").symlink_to(store.removeprefix("node_modules/"))
    fill(repo.path / "node_modules/other")
    before = repo.checkout()
    check = "cd node_modules/lib && sh a.sh && { test -e old.sh || test -e new.sh; }"
    good = "git mv lib/old.sh lib/new.sh; echo '! test -e old.sh' > lib/a.sh"
    assert sends_back_then_accepts(mission, check, "echo false > lib/a.sh", good)
    assert repo.checkout() == before


def test_go_and_composer_have_such_copies_too(repo):
    origin = {"name": "me/php", "dist": {"type": "path", "url": "php"}}
    repo.commit({"go/a.go": "new", "php/a.php": ""})
    repo.write({"vendor/modules.txt": "# x.example/go v0.0.0 => ./go\n"})
    repo.write({"vendor/composer/installed.json": json.dumps({"packages": [origin]})})
    repo.write({"vendor/x.example/go/a.go": "old", "vendor/me/php/a.php": ""})
    found = installed_copies.find(Git(repo.path), [repo.path / "vendor"], [])
    assert {each.source: set(each.outdated) for each in found} == {"go": {"go/a.go"}, "php": set()}


@pytest.mark.slow_after_first
@pytest.mark.parametrize("mode", ["overlays", "no-mounts"], indirect=True)
def test_console_scripts_and_copied_scripts_follow_the_commit(mission, repo, mode, tmp_path):
    manifest = '[project]\nname = "pkg"\n[project.scripts]\ngreet = "cli:main"\n'
    files = {"cli.py": "def main(): pass", "bin/tool": "#!/usr/bin/env python\npass\n"}
    repo.commit({".gitignore": "__pycache__", "pyproject.toml": manifest, **files})
    environment = Environment(tmp_path / "env")
    origin = {"url": repo.path.as_uri(), "dir_info": {"editable": True}}
    (metadata := environment.site / "pkg-1.dist-info").mkdir()
    (metadata / "direct_url.json").write_text(json.dumps(origin))
    (metadata / "RECORD").write_text("../../../bin/greet,,\n../../../bin/tool,,\n")
    (environment.site / "pkg.pth").write_text(str(repo.path), "utf-8")
    environment.add_script("greet", "import cli")
    environment.add_script("tool", "pass")
    mission.environment |= environment.activated(os.environ | mission.environment)
    before, rename = contents(environment.path), "sed -i s/cli:/app:/ pyproject.toml"
    broken = f"{rename}; echo 1/0 >> bin/tool"
    good = f"{rename}; git mv cli.py app.py"
    # Each script alone must fail on the broken work, and pass on the good work.
    check = "greet; a=$?; tool; test $a$? != 11 && { test $a = 0 || test -e cli.py; }"
    assert sends_back_then_accepts(mission, check, broken, good)
    assert contents(environment.path) == before


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", '[tool.poetry.scripts]\nNAME = "m:f"'),
        ("setup.cfg", "[options.entry_points]\nconsole_scripts =\n  NAME = m:f"),
        ("setup.py", "setup(entry_points={'console_scripts': ['NAME=m:f', '../out=m:f']})"),
    ],
)
def test_a_renamed_entry_point_replaces_the_old_one(tmp_path, name, text):
    for side in ("old", "new"):
        (tmp_path / side).mkdir()
        (tmp_path / side / name).write_text(text.replace("NAME", side))
    own = Distribution(tmp_path, ".", tmp_path / "bin", None)
    found = {p.name: t for p, t in entry_points.updated(own, tmp_path / "old", tmp_path / "new")}
    assert found.keys() == {"entry_points.txt", "old", "new"} and found["old"] is None
    assert "from m import f" in found["new"] and "new = m:f" in found["entry_points.txt"]


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    ("place", "mode"),
    [("../x", "overlays"), (".worktrees/x", "overlays"), (".worktrees/x", "no-mounts")],
    indirect=["mode"],
)
def test_another_worktree_never_stands_in(mission, repo, mode, place):
    files = {"src/calc.py": "", "member/index.js": "true"}
    repo.commit({".gitignore": ".venv\n.worktrees\nnode_modules\n__pycache__", **files})
    environment = Environment(repo.path / ".venv")
    (environment.site / "calc.pth").write_text(f"{repo.path}/src\n", "utf-8")
    fill(repo.path / "node_modules")
    (repo.path / "node_modules/member").symlink_to("../member")
    repo.git("worktree", "add", "--quiet", place)
    mission.directory = (repo.path / place).resolve()
    mission.environment |= environment.activated(os.environ | mission.environment)
    check = "python -c 'import calc'"
    if place.startswith(".worktrees"):  # as Node looks for a package
        up = "until test -d node_modules || test $PWD = /; do cd ..; done"
        check = f"{up}; cd node_modules/member && {{ {check} || sh index.js; }}"
    assert not accepts(mission, check, "echo 1/0 > src/calc.py; echo false > member/index.js")


def test_an_extension_module_is_given_until_its_source_changes(mission, repo):
    build = "import shutil, sys; 'build_ext' in sys.argv and shutil.copy('pkg/_c.c', 'pkg/_c.so')"
    repo.commit({".gitignore": "*.so", "pkg/_c.c": "true", "setup.py": build})
    repo.write({"pkg/_c.so": "true"})
    assert sends_back_then_accepts(
        mission, "sh pkg/_c.so", "echo false > pkg/_c.c", "echo : > pkg/_c.c"
    )


def test_a_module_that_is_old_or_hides_python_source_is_not_given(repo):
    repo.write({"a.so": "", "a.c": "", "b.cpython-311.so": "", "b.py": ""})
    os.utime(repo.path / "a.so", (1, 1))
    assert not builds.is_up_to_date(repo.path, repo.path / "a.so", ["a.c"])
    assert not builds.is_extension(repo.path / "b.cpython-311.so")


@pytest.mark.slow_after_first
@pytest.mark.parametrize("check", ["cmake --build build && sh build/t", "sh build/t"])
def test_cmake_gets_the_owners_settings_and_none_of_their_output(mission, repo, tmp_path, check):
    repo.commit({".gitignore": "build", "t.c": "true"})
    repo.write({"build/CMakeCache.txt": "TESTS:BOOL=ON\n", "build/t": "true"})
    script = """case $1 in --build) test -e $2/Makefile && cp -n t.c $2/t;;
        *) grep -q TESTS $1/CMakeCache.txt && touch $1/Makefile;; esac"""
    put_on_path(mission, tmp_path / "tools", "cmake", script)
    assert not accepts(mission, check, "echo false > t.c")


def test_a_generated_file_goes_once_the_source_that_its_header_names_changes(mission, repo):
    repo.commit({".gitignore": "gen", "api/schema.yaml": "1", "setup.py": "", "b.ts": ""})
    header = "// Generated from ../api/schema.yaml\n// source: setup.py\nimport b from './b.ts'"
    repo.write({"gen/models.ts": header})
    others = "echo > setup.py; echo > b.ts"
    assert sends_back_then_accepts(mission, "cat gen/*", "echo 2 > api/schema.yaml", others)


@pytest.mark.slow_after_first
@pytest.mark.parametrize("top", [".", "web"])
def test_a_changed_patch_replaces_the_one_that_the_owner_has_applied(mission, repo, tmp_path, top):
    patch = "--- a/node_modules/a/x\n+++ b/node_modules/a/x\n@@ -1 +1 @@\n-false\n+true\n"
    manifest = json.dumps({"scripts": {"postinstall": "patch-package"}})
    repo.commit({".gitignore": "node_modules", f"{top}/package.json": manifest})
    repo.commit({f"{top}/patches/a+1.patch": patch})
    repo.write({f"{top}/node_modules/a/x": "true\n"})
    put_on_path(mission, tmp_path / "tools", "npx", "cat patches/* | GIT_DIR=none git apply; :")
    broken, good = f"rm {top}/patches/*", f"sed -i s/true/:/ {top}/patches/*"
    assert sends_back_then_accepts(mission, f"sh {top}/node_modules/a/x", broken, good)


def test_a_changed_archive_is_installed_again(mission, repo, tmp_path):
    manifest = json.dumps({"dependencies": {"@me/a": "file:vendor/a.tgz"}})
    repo.commit({".gitignore": "node_modules", "package.json": manifest, "vendor/a.tgz": "true"})
    repo.write({(installed := "node_modules/@me/a"): "true"})
    put_on_path(mission, tmp_path / "tools", "npm", f"cp -n vendor/a.tgz {installed}")
    broken, good = "echo false > vendor/a.tgz", "echo : > vendor/a.tgz"
    assert sends_back_then_accepts(mission, f"sh {installed}", broken, good)


def test_a_maven_module_that_the_owner_has_installed_follows_the_commit(mission, repo, tmp_path):
    pom = '<project xmlns="x"><groupId>a.b</groupId><artifactId>c</artifactId><modules/></project>'
    repo.commit({"pom.xml": pom, "core": "true"})
    jar = ".m2/repository/a/b/c/jar"
    repo.write({(owners := tmp_path / "owner" / jar): "true"})
    mission.environment["HOME"] = str(tmp_path / "owner")
    script = f"case $2 in install) cp core ~/{jar};; *) sh ~/{jar};; esac"
    put_on_path(mission, tmp_path / "tools", "mvn", script)
    assert sends_back_then_accepts(
        mission, "mvn -pl app test", "echo false > core", "echo : > core"
    )
    assert owners.read_text() == "true"


def test_a_package_of_an_extra_follows_uvs_lock_file(mission, repo, tmp_path):
    entry = '[[package]]\nname = "{}"\nversion = "1"\nsource.registry = "https://index.invalid"\n'
    lock = entry.format("of-extra") + entry.format("not-installed")
    repo.commit({".gitignore": ".venv", "uv.lock": lock})
    repo.write({Environment(repo.path / ".venv").site / "of_extra-1.dist-info/INSTALLER": "uv"})
    put_on_path(mission, tmp_path / "tools", "uv", 'echo "$@" >> .venv/ran')
    check = "grep -q '\"1\"' uv.lock || grep -e '-- of-extra==2$' .venv/ran"
    assert accepts(mission, check, "sed -i s/1/2/ uv.lock")
