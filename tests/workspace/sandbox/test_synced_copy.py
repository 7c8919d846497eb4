"""A confined worker in a directory that git doesn't track."""

import os
import shutil
import subprocess
import sys

import pytest

from mission_es.workspace.sandbox import sync_rules
from tests.support.cli import eventually
from tests.support.sandbox import unix_socket
from tests.workspace.sandbox.test_secret_files import HARMLESS, KEY, SECRETS, TOKEN, write
from tests.workspace.test_two_way_sync import contents

CONFINED = ("--set", "sandbox=true", "--command")


def until(name):
    return f"until test -e {name}; do sleep 0.02; done"


@pytest.mark.slow_after_first
def test_the_work_arrives_and_what_it_replaced_is_kept(mission, top, mode):
    command = "rm -r notes; echo new > b.txt; mkdir out; printf '\\0' > out/c; echo ok"
    ran = mission("run", "Go", "--check", f"grep new {top}/b.txt", *CONFINED, command)

    assert contents(top) == {"b.txt": "new\n", "out/c": "\0"}
    [kept] = (mission.home / "kept").iterdir()
    assert f"are kept in {kept}" in ran.stderr
    assert contents(kept) == {"replaced/notes/a.txt": "mine", "replaced/b.txt": "mine too"}
    eventually(lambda: not any((mission.home / "synced").iterdir()))


@pytest.mark.slow_after_first
def test_no_secret_enters_the_copy(mission, top, mode):
    write(top, SECRETS | HARMLESS | {"prod": TOKEN, ".env.swp": TOKEN, "live": ""})
    (top / ".env.prod").symlink_to("prod")
    (top / "live").unlink()
    shutil.rmtree(top / "other/.git")  # a folder of clones is refused
    names = [*SECRETS, *HARMLESS, "prod", ".env.swp", f"{top}/.env"]
    command = f"grep -ls . {' '.join(names)}; test -e live && echo live; rm -rf * .[!.]*; :"
    with unix_socket(top / "live"):
        seen = mission("run", "Go", *CONFINED, command).stdout.split()

    assert set(seen) == set(HARMLESS) - {"other/.git/HEAD"}
    assert all((top / name).read_bytes() == text.encode() for name, text in SECRETS.items())


@pytest.mark.slow_after_first
def test_nor_does_one_that_the_owner_adds_or_saves_during_the_round(mission, top, mode):
    write(top, {".env": "PORT=1\n", "web/.env": TOKEN})
    look = "cat .env web/.env api/.env 2>/dev/null"
    command = f"touch started; until test -e saved; do {look}; done | sort -u; {look}; :"
    id = mission.detach("Go", *CONFINED, command)
    eventually((top / "started").exists)
    write(top, {".env": "DB_PASS=correcthorse\n", "api/.env": TOKEN, "web/.env": TOKEN * 2})
    write(top, {"saved": ""})

    assert set(mission("wait", id).stdout.split()) <= {"PORT=1"}


def test_nor_does_an_editors_backup_of_one(mission, top):
    write(top, dict.fromkeys(["#.env#", "prod.env~", ".npmrc~"], TOKEN) | {"server.key.bak": KEY})
    found = mission("run", "Go", *CONFINED, "find . -type f | sort").stdout.split()
    assert found == ["./b.txt", "./notes/a.txt"]


def test_an_allowed_secret_enters(mission, top):
    write(top, {".env": TOKEN, "server.key": KEY})
    command = "grep -ls . .env server.key; :"
    assert mission("run", "Go", "--allow", "read:.env", *CONFINED, command).stdout == ".env\n"


def test_a_workers_own_key_arrives_but_replaces_none_of_the_owners(mission, top):
    write(top, {".env": TOKEN})
    command = f"echo '{KEY}' > own.key; echo A=1 > .env; echo ok"
    done = mission.json("run", "Go", "--check", "grep -q KEY own.key", *CONFINED, command)

    assert ((top / "own.key").read_text(), (top / ".env").read_text()) == (f"{KEY}\n", TOKEN)
    assert done["blocked"] == [f"edit:{top}/.env"]
    eventually(lambda: contents(mission.home / "kept" / done["id"]) == {"set-aside/.env": "A=1\n"})


@pytest.mark.slow_after_first
def test_settings_arrive_only_once_they_are_allowed(mission, top, mode):
    write(top, {"mission.toml": "max_depth = 3\n"})
    command = "rm mission.toml; mkdir -p .claude; echo {} > .claude/settings.json; echo ok"
    done = mission.json("run", "Go", *CONFINED, command)
    assert set(done["blocked"]) == {f"edit:{top}/.claude", f"edit:{top}/mission.toml"}
    assert sorted(os.listdir(top)) == ["b.txt", "mission.toml", "notes"]

    mission("run", "Go", "--allow", "edit:.claude", *CONFINED, command)
    assert (top / ".claude/settings.json").exists() and (top / "mission.toml").exists()


def test_of_a_new_repository_the_history_arrives_and_nothing_that_git_would_run(mission, top):
    plant = "echo 'touch ran' > .git/hooks/pre-commit; git config core.fsmonitor 'touch ran'"
    command = f"git init -q; git add -A; git commit -qm First; {plant}; echo ok"
    mission("run", "Go", *CONFINED, command)

    def git(*words):
        return subprocess.check_output(["git", *words], cwd=top, text=True)

    assert (git("log", "--format=%s"), git("status", "--porcelain")) == ("First\n", "")
    assert not (top / ".git/hooks").exists() and not (top / "ran").exists()


def test_a_write_to_a_memory_mapped_file_arrives(mission, top):
    script = f"""
import mmap, os
with open("b.txt", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
    mapped[:4] = b"half"
    os.system("{until("go")}")
    mapped[:4] = b"done"
print("ok")
"""
    write(top, {"fill.py": script})
    id = mission.detach("Go", *CONFINED, f"{sys.executable} fill.py")
    eventually(lambda: (top / "b.txt").read_text() == "half too")
    (top / "go").touch()
    mission("wait", id)

    assert (top / "b.txt").read_text() == "done too"
    assert contents(mission.home / "kept" / id) == {"replaced/b.txt": "mine too"}


def test_a_project_with_an_environment_made_in_it_is_no_dependency(mission, top):
    write(top, {"api/pyvenv.cfg": "", "api/.env": TOKEN})
    write(top, {"job/pyvenv.cfg": "", "job/pyproject.toml": "", "job/src/a.py": "mine"})
    done = mission.json("run", "Go", *CONFINED, "rm -r job/src; cat api/.env || echo none")

    assert done["result"] == "none"
    assert contents(mission.home / "kept" / done["id"]) == {"replaced/job/src/a.py": "mine"}


def test_pythons_cache_keeps_no_directory_from_going(mission, top):
    write(top, {"notes/__pycache__/a.pyc": "", "old/__pycache__/a.pyc": ""})
    mission("run", "Go", *CONFINED, "rm -r old; mv notes new; ln -s new notes; echo ok")
    assert contents(top) == {"b.txt": "mine too", "new/a.txt": "mine", "notes": "new"}


def test_work_that_cannot_be_written_is_not_done_and_not_lost(mission, top):
    (top / "notes").chmod(0o555)
    command = "echo new > notes/c.txt; echo ok"
    ran = mission("run", "Go", *CONFINED, command, status=1)

    assert f"could be written to {top}. notes/c.txt: Permission denied" in ran.stderr
    eventually(lambda: list(contents(mission.home / "kept").values()) == ["new\n"])


@pytest.mark.slow
def test_nor_is_work_on_a_file_that_the_owner_cannot_read(mission, top):
    (top / "b.txt").chmod(0)
    ran = mission("run", "Go", *CONFINED, "echo new > b.txt; echo ok", status=1)
    assert "b.txt: Permission denied" in ran.stderr


@pytest.mark.slow
def test_nor_is_work_in_a_directory_that_cannot_be_listed(mission, top):
    command = "mkdir -m 300 out; echo new > out/c.txt; echo ok"
    ran = mission("run", "Go", "--set", "max_failures=1", *CONFINED, command, status=1)
    mission("stop")

    assert "out/: Permission denied" in ran.stderr
    [place] = (mission.home / "synced").iterdir()
    assert (place / "work/plain/out/c.txt").read_text() == "new\n"


@pytest.mark.slow_after_first
@pytest.mark.parametrize("loss", ["deleted", "emptied by a power cut"])
def test_a_copy_that_is_damaged_costs_the_owner_no_file(mission, top, loss):
    id = mission.detach("Go", *CONFINED, f"touch started; {until('go')}; cat b.txt")
    eventually((top / "started").exists)
    mission("stop")
    place = mission.home / "synced" / id
    if loss == "deleted":
        shutil.rmtree(place / "work")
    else:
        (place / "work/plain/b.txt").write_text("")
        os.utime(place / "record.json", (0, 0))
    (top / "go").touch()

    assert mission("wait", id).stdout == "mine too\n"
    assert contents(top) == {"notes/a.txt": "mine", "b.txt": "mine too", "started": "", "go": ""}


@pytest.mark.slow
def test_a_copy_from_a_backup_undoes_no_later_edit(mission, top, tmp_path):
    id = mission.detach("Go", *CONFINED, f"touch started; {until('go')}; cat b.txt")
    eventually((top / "started").exists)
    mission("stop")
    shutil.move(place := mission.home / "synced" / id, tmp_path / "backup")
    write(top, {"b.txt": "later", "go": ""})
    (top / "notes/a.txt").unlink()
    subprocess.run(["cp", "-a", tmp_path / "backup", place], check=True)

    assert mission("wait", id).stdout == "later\n"
    assert contents(top) == {"b.txt": "later", "started": "", "go": ""}


def test_the_store_and_the_state_directory_stay_out(mission, top):
    mission.environment["MISSION_HOME"] = str(top / "state")
    mission.environment["MISSION_DATABASE_URL"] = f"sqlite:///{top}/log.db"
    try:
        found = mission("run", "Go", *CONFINED, "find . -type f | sort").stdout.split()
        assert found == ["./b.txt", "./notes/a.txt"]
    finally:
        mission("stop")


@pytest.mark.slow
def test_a_follow_up_gets_a_copy_too(mission, top):
    first = mission.json("run", "Go", *CONFINED, "echo more >> b.txt; git init -q app; echo ok")
    assert mission.json("run", "Again", "--from", first["id"])["synced_copy"]
    assert (top / "b.txt").read_text() == "mine toomore\nmore\n"


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    ("data", "limit"),
    [("data", sync_rules.OWN_LIMIT), ("node_modules/data", sync_rules.TOTAL_LIMIT)],
)
def test_a_directory_that_is_too_large_is_refused_with_the_fix(mission, top, data, limit):
    write(top, {data: ""})
    os.truncate(top / data, limit.gibibytes * 1024**3)
    refusal = mission("run", "Go", *CONFINED, "echo ok", status=2).stderr

    assert f"more than {limit.gibibytes} GiB" in refusal and "--in-place" in refusal
    assert mission("run", "Go", "--in-place", *CONFINED, "echo ok").stdout == "ok\n"
