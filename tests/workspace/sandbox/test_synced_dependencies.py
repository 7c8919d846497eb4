"""The installed dependencies of a directory that git doesn't track."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from mission_es.workspace.dependencies.relocation import Relocation
from mission_es.workspace.sandbox.clones import Clones
from mission_es.workspace.sandbox.sync_rules import SyncRules
from mission_es.workspace.sync.side import Side
from tests.support.cli import eventually
from tests.workspace.sandbox.test_secret_files import KEY, RANDOM, TOKEN, write
from tests.workspace.sandbox.test_synced_copy import CONFINED, until
from tests.workspace.test_two_way_sync import contents


@contextmanager
def during_a_round(mission, top, work):
    """The block runs once the worker has done its work, and before it gives its result."""
    id = mission.detach("Go", *CONFINED, f"{work}; touch started; {until('go')}; echo ok")
    eventually((top / "started").exists)
    yield id
    (top / "go").touch()
    mission("wait", id)


@pytest.mark.slow_after_first
def test_changes_arrive_and_what_they_replaced_is_kept(mission, top, mode):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", top / "env"], check=True)
    replaced = {
        "web/node_modules/edited/a.js": "edited",
        "web/node_modules/gone/deep/a.js": "gone",
        "web/node_modules/anew/both.js": "both",
        "web/node_modules/anew/old.js": "old",
        "web/node_modules/linked/.nyc_output/a": "linked",
        "env/src/fork/a.py": "fork",
    }
    write(top, replaced | {"web/node_modules/left/a.js": "left"})
    scripts = contents(top / "env/bin")
    command = """set -e; env/bin/python -c 'print(1)'; rm -r env/src; cd web/node_modules
    printf + >> edited/a.js; rm -r gone anew linked; mkdir anew; printf new > anew/both.js
    ln -s left linked; cp -r left right"""
    check = "test -e web/node_modules/right/a.js -a ! -e web/node_modules/gone"
    done = mission.json("run", "Go", "--check", check, *CONFINED, command)
    eventually(lambda: not any((mission.home / "synced").iterdir()))

    assert done["result"] == "1" and not (top / "env/src").exists()
    assert contents(top / "env/bin") == scripts
    assert contents(top / "web/node_modules") == {
        "edited/a.js": "edited+",
        "anew/both.js": "new",
        "linked": "left",
        "left/a.js": "left",
        "right/a.js": "left",
    }
    kept = contents(mission.home / "kept" / done["id"])
    assert kept == {f"replaced/{path}": text for path, text in replaced.items()}


@pytest.mark.slow_after_first
def test_so_it_is_when_they_are_deleted_whole(mission, top, mode):
    installed = {"node_modules/lib/a.js": "patched", ".venv/pyvenv.cfg": "", ".venv/src/a": "mine"}
    installed[".venv/CACHEDIR.TAG"] = ""
    write(top, installed)
    done = mission.json("run", "Go", *CONFINED, "rm -rf node_modules .venv; echo ok")

    assert set(os.listdir(top)) == {"b.txt", "notes"}
    assert contents(mission.home / "kept" / done["id"] / "replaced") == installed


@pytest.mark.slow
def test_a_build_that_workers_replace_again_is_kept_once(mission, top):
    write(top, {"target/CACHEDIR.TAG": "", "target/app": "first"})
    build = "printf + >> target/app; echo ok"
    done = mission.json("run", "Go", "--check", build, *CONFINED, build)

    assert contents(top / "target") == {"CACHEDIR.TAG": "", "app": "first++"}
    assert contents(mission.home / "kept" / done["id"]) == {"replaced/target/app": "first"}


@pytest.mark.slow_after_first
def test_a_package_that_the_owner_removes_stays_away(mission, top, mode):
    write(top, {"lib/site-packages/old/a.py": ""})
    cache = "mkdir lib/site-packages/old/__pycache__; touch lib/site-packages/old/__pycache__/a.pyc"
    with during_a_round(mission, top, cache):
        shutil.rmtree(top / "lib/site-packages/old")

    assert os.listdir(top / "lib/site-packages") == []


def install(version):
    """As pip does it."""
    return f"""(cd lib/site-packages; rm -rf foo foo-*; mkdir foo foo-{version}
    printf {version} | tee foo/init foo/only{version} foo-{version}/record > /dev/null)"""


def installed(version):
    return dict.fromkeys(["foo/init", f"foo/only{version}", f"foo-{version}/record"], f"{version}")


@pytest.mark.slow_after_first
def test_workers_side_by_side_share_one_install(mission, top, tmp_path, mode):
    write(top / "lib/site-packages", installed(1))
    (plan := tmp_path / "plan.md").write_text("- [ ] One\n- [ ] Two\n")
    script = f"""
    if mkdir first 2>/dev/null; then {until("began")}; {install(2)}; touch a; {until("b")}
    elif ! test -e began; then touch began; {until("a")}; {install(3)}; touch b; fi
    cat lib/site-packages/foo/init >> seen; echo ok"""
    mission("run", "--plan", plan, "--capacity", 2, *CONFINED, script)

    assert contents(top / "lib/site-packages") == installed(3)
    assert set((top / "seen").read_text()) == {"3"}


def test_an_install_that_clashes_with_the_owners_is_undone_and_made_again(mission, top):
    write(top / "lib/site-packages", installed(1))
    with during_a_round(mission, top, f"ls lib/site-packages/foo > seen; {install(3)}") as id:
        assert contents(top / "lib/site-packages") == installed(1)
        subprocess.run(install(2), shell=True, cwd=top, check=True)

    assert (top / "seen").read_text().split() == ["init", "only2"]
    assert contents(top / "lib/site-packages") == installed(3)
    assert contents(mission.home / "kept" / id / "set-aside/lib/site-packages") == installed(3)
    assert "changed lib/site-packages at the same time" in mission("log", id, "--json").stdout


@pytest.mark.slow
def test_two_missions_install_one_after_the_other(mission, top):
    write(top / "lib/site-packages", installed(1))
    commands = [f"{install(v)}; touch {v}; {until(5 - v)}; echo ok" for v in (2, 3)]
    for id in [mission.detach("Go", "--capacity", 2, *CONFINED, each) for each in commands]:
        mission("wait", id)

    assert contents(top / "lib/site-packages") in (installed(2), installed(3))


def test_a_secret_beside_the_packages_stays_out_and_a_packages_own_key_does_not(mission, top):
    secrets = ["target/debug/.env", "target/.env.swp", "node_modules/@me/.env", "env/bin/.env"]
    write(top, dict.fromkeys(secrets, TOKEN) | {"target/CACHEDIR.TAG": "", "env/pyvenv.cfg": ""})
    write(top, {"node_modules/a/.git/config": f"url = https://me:{RANDOM}@git.invalid/a"})
    write(top, {"target/.env": "PORT=1", "node_modules/a/test.key": KEY})
    (top / "target/debug").chmod(0o555)
    found = mission("run", "Go", *CONFINED, "grep -rl . * | sort").stdout.split()

    assert found == ["b.txt", "node_modules/a/test.key", "notes/a.txt", "target/.env"]


def test_a_file_that_the_owner_deletes_during_the_clone_is_not_taken_for_work(tmp_path):
    top, copy, record = tmp_path / "top", Side(tmp_path / "copy"), {}
    write(top, {"node_modules/temporary": ""})
    clones = Clones(top, copy, (), is_relocated=False)
    (top / "node_modules/temporary").unlink()
    owners = dict(Side(top).scan(lambda *_: False))

    assert list(clones.adopt(owners, SyncRules(top, copy.top, [], owners, None), record)) == [
        "node_modules"
    ]
    assert contents(copy.top) == {}


@pytest.mark.parametrize(
    ("path", "directory"),
    [
        (".venv/lib/site-packages/foo/a.py", ".venv"),
        ("web/node_modules/a/node_modules/b/index.js", "web/node_modules"),
        ("web/node_modules/.pnpm/a@1/node_modules/a/index.js", "web/node_modules"),
        ("web/node_modules/.cache/results.json", None),
        ("web/node_modules/.package-lock.json", None),
        ("web/package.json", None),
        ("new/bin/tool", "new"),
        ("api/app.py", None),
    ],
)
def test_only_a_conflict_in_a_package_undoes_an_install(tmp_path, path, directory):
    top, copy = tmp_path / "top", tmp_path / "copy"
    write(top, dict.fromkeys([".venv/pyvenv.cfg", "api/pyvenv.cfg", "api/app.py"], ""))
    write(copy, {"new/pyvenv.cfg": ""})
    assert SyncRules(top, copy, [], {}, None).install_of(path) == directory


@pytest.mark.slow_after_first
def test_they_move_with_their_package(mission, top, mode):
    write(top, {"packages/a/node_modules/a.js": "a", "packages/b/node_modules/b.js": "b"})
    swap = "mv libs/a t; mv libs/b libs/a; mv t libs/b"
    edit = "printf c > packages/a/node_modules/c.js"
    command = f"{edit}; mv packages mid; sleep 0.5; mv mid libs; {swap}; echo ok"
    mission("run", "Go", "--check", "cat libs/a/node_modules/b.js", *CONFINED, command)

    moved = {"b/node_modules/a.js": "a", "b/node_modules/c.js": "c", "a/node_modules/b.js": "b"}
    assert contents(top / "libs") == moved and sorted(os.listdir(top)) == ["b.txt", "libs", "notes"]


@pytest.mark.slow
def test_a_change_to_a_package_that_the_owner_moves_is_made_again_there(mission, top):
    write(top, {"web/node_modules/a.js": "old"})
    with during_a_round(mission, top, "printf new | tee */node_modules/a.js"):
        (top / "web").rename(top / "app")

    assert contents(top / "app") == {"node_modules/a.js": "new"} and not (top / "web").exists()


@pytest.mark.slow_after_first
def test_a_file_that_the_owner_cannot_read_stops_nothing(mission, top, mode):
    write(top, {"node_modules/a.js": "a", "node_modules/.cache/b": "b"})
    (top / "node_modules/.cache/b").chmod(0)
    assert mission("run", "Go", *CONFINED, "cat node_modules/a.js").stdout == "a\n"


@pytest.mark.slow
def test_a_script_that_the_owner_installs_runs_the_copys_code_next_round(mission, top, mode):
    write(top, {"env/pyvenv.cfg": "", "env/bin/python": ""})
    command = f"touch started; {until('go')}; printf new > b.txt; sh env/bin/tool"
    id = mission.detach("Go", *CONFINED, command)
    eventually((top / "started").exists)
    write(top, {"env/bin/tool": f"cat {top}/b.txt", "go": ""})

    assert mission("wait", id).stdout == "new\n"
    assert (top / "env/bin/tool").read_text() == f"cat {top}/b.txt"


def test_a_script_starts_though_its_python_comes_later_to_a_path_with_a_space(tmp_path):
    top, copy = tmp_path / "top", tmp_path / "a copy"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", top / "env"], check=True)
    write(copy, {"env/bin/pip": f"#!{top}/env/bin/python\nprint('ok')"})
    Relocation({top: copy}, {}).repoint_draft(copy / "env/bin/pip", top / "env/bin/pip")
    (copy / "env/bin/python").symlink_to(sys.executable)
    (copy / "env/bin/pip").chmod(0o755)

    assert subprocess.check_output(copy / "env/bin/pip") == b"ok\n"


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    ("then", "owners", "kept"),
    [("wait", "new", {"replaced": "old"}), ("cancel", "old", {"set-aside": "new"})],
)
def test_an_install_outlasts_a_crash_and_arrives_only_with_a_result(
    mission, top, then, owners, kept
):
    write(top, {"node_modules/a.js": "old"})
    work = "test -e started || printf new > node_modules/a.js"
    id = mission.detach("Go", *CONFINED, f"{work}; touch started; {until('go')}; echo ok")
    eventually((top / "started").exists)
    mission.kill_engine()
    if then == "wait":
        (top / "go").touch()
    mission(then, id)
    eventually(lambda: not any((mission.home / "synced").iterdir()))

    assert contents(top / "node_modules") == {"a.js": owners}
    found = (mission.home / "kept" / id).glob("*/node_modules/a.js")
    assert {file.parts[-3]: file.read_text() for file in found} == kept


@pytest.mark.slow
@pytest.mark.parametrize("end", ["pause", "cancel"])
def test_half_an_install_does_not_reach_the_owner(mission, top, end):
    write(top, {"node_modules/a.js": "old"})
    id = mission.detach("Go", *CONFINED, f"rm -r node_modules/*; touch started; {until('go')}")
    eventually((top / "started").exists)
    mission(end, id)
    mission("stop")

    assert contents(top / "node_modules") == {"a.js": "old"}


def test_nor_does_a_siblings_result_carry_it(mission, top, tmp_path):
    write(top, {"node_modules/a.js": "old"})
    (plan := tmp_path / "plan.md").write_text("- [ ] One\n- [ ] Two\n- [ ] Three\n")
    script = f"""
    if mkdir first 2>/dev/null; then rm node_modules/a.js; touch half; {until("go")}
    elif mkdir second 2>/dev/null; then {until("half")}; echo ok
    else touch third; {until("go")}; fi"""
    id = mission.detach("--plan", plan, "--capacity", 2, *CONFINED, script)
    eventually((top / "third").exists)  # so the second has handed in its result
    mission("cancel", id)
    eventually(lambda: not any((mission.home / "synced").iterdir()))

    assert contents(top / "node_modules") == {"a.js": "old"}


@pytest.mark.slow
def test_an_install_that_a_reboot_sets_aside_is_made_again(mission, top):
    write(top, {"node_modules/a.js": "old"})
    command = f"printf + >> node_modules/a.js; touch started; {until('go')}; echo ok"
    id = mission.detach("Go", *CONFINED, command)
    eventually((top / "started").exists)
    mission("stop")
    os.utime(mission.home / "synced" / id / "record.json", (0, 0))
    (top / "go").touch()
    mission("wait", id)

    assert contents(top / "node_modules") == {"a.js": "old+"}
    assert contents(mission.home / "kept" / id / "set-aside/node_modules") == {"a.js": "old+"}


def test_a_change_that_cannot_be_written_is_not_done_and_not_lost(mission, top):
    write(top, {"node_modules/lib/a.js": "old"})
    (top / "node_modules/lib").chmod(0o555)
    ran = mission("run", "Go", *CONFINED, "printf new > node_modules/lib/a.js; echo ok", status=1)

    assert "node_modules/lib/a.js: Permission denied" in ran.stderr
    eventually(lambda: "new" in contents(mission.home / "kept").values())


@pytest.mark.slow_after_first
def test_a_workspaces_link_leads_to_the_copys_code(mission, top, mode):
    (top / "node_modules").mkdir()
    (top / "node_modules/near").symlink_to("../notes")
    (top / "node_modules/far").symlink_to(top / "notes")
    command = "printf new > notes/a.txt; cat node_modules/*/a.txt"

    assert mission("run", "Go", *CONFINED, command).stdout == "newnew\n"
    assert os.readlink(top / "node_modules/far") == str(top / "notes")


@pytest.mark.slow_after_first
def test_those_that_the_owner_installs_during_the_round_stay(mission, top, mode):
    cache = "mkdir -p node_modules/.cache; echo 1 > node_modules/.cache/a"
    id = mission.detach("Go", *CONFINED, f"touch started; {until('go')}; {cache}; echo ok")
    eventually((top / "started").exists)
    write(top, {"node_modules/left/index.js": "installed"})
    (top / "go").touch()
    mission("wait", id)

    assert contents(top / "node_modules") == {"left/index.js": "installed", ".cache/a": "1\n"}


@pytest.mark.slow
def test_an_environment_stays_in_reach_while_it_is_made_again(mission, top):
    write(top, {"env/pyvenv.cfg": "", "env/lib/site-packages/a.py": "a"})
    command = f"rm env/pyvenv.cfg; touch removed; {until('go')}; cat env/lib/*/a.py; echo ok"
    id = mission.detach("Go", *CONFINED, command)
    eventually((top / "removed").exists)
    (top / "go").touch()

    assert mission("wait", id).stdout == "aok\n"


@pytest.mark.slow
def test_what_names_the_workers_directory_is_of_use_after_the_mission(mission, top, mode):
    write(top, {"old/pyvenv.cfg": "", "old/bin/python": ""})
    install = 'for e in old new; do echo "cat $PWD/b.txt" > $e/bin/tool; done'
    command = f"mkdir -p new/bin; touch new/pyvenv.cfg; {install}; ln -s $PWD/b.txt link; echo ok"
    mission("run", "Go", *CONFINED, command)
    eventually(lambda: not any((mission.home / "synced").iterdir()))

    used = subprocess.check_output(
        "sh old/bin/tool; sh new/bin/tool; cat link", shell=True, cwd=top
    )
    assert used == b"mine too" * 3


@pytest.mark.slow
def test_an_editable_install_leads_to_the_copys_code(mission, top, mode):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", top / "env"], check=True)
    [site] = top.glob("env/lib/*/site-packages")
    write(top, {"src/own.py": "print('old')", f"{site}/own.pth": f"{top}/src"})
    command = "echo 'print(2)' > src/own.py; env/bin/python -c 'import own'"

    assert mission("run", "Go", *CONFINED, command).stdout == "2\n"
