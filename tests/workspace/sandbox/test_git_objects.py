"""A confined process reads the history that its refs lead to, and no other git object."""

import os
import random
import shutil

import pytest

from tests.support.cli import eventually
from tests.workspace.plays import split
from tests.workspace.repository import Repository

CONFINED = ("--set", "sandbox=true", "--set", "in_place=false")
EVERY_OBJECT = "git cat-file --batch-all-objects --batch"
WORDS = "grep -aoE '(hidden|shown)-[a-z]+' | sort -u | xargs"


def leave_private_objects(repo):
    repo.commit({"old.txt": "shown-past"})
    repo.commit({"old.txt": "shown-now"})
    repo.git("switch", "--quiet", "--create", "feature")
    repo.commit({"feature.txt": "shown-branch"})
    repo.git("switch", "--quiet", "main")
    repo.commit({"amended.txt": "hidden-amended"})
    repo.git("reset", "--quiet", "--hard", "HEAD~")
    for word in ("dropped", "stashed"):
        repo.write({"keys.log": f"hidden-{word}"})
        repo.git("stash", "--all")
    repo.git("gc", "--quiet")
    repo.git("stash", "drop", "stash@{1}")
    repo.write({"keys.log": "hidden-staged"})
    repo.git("add", "--force", "keys.log")
    repo.git("reset", "--quiet")


@pytest.mark.slow_after_first
def test_stashes_and_abandoned_commits_are_out_of_reach(mission, repo, mode):
    leave_private_objects(repo)
    owners = f"GIT_ALTERNATE_OBJECT_DIRECTORIES='{repo.path}/.git/objects'"
    look = f"git fsck --no-dangling >&2 && {owners} {EVERY_OBJECT} | {WORDS}"
    check = f'test "$({look})" = "shown-branch shown-now shown-past"'

    done = mission.json("run", "Look", *CONFINED, "--command", look, "--check", check)
    assert (done["status"], done["result"]) == ("done", "shown-branch shown-now shown-past")


def test_nor_is_what_the_owner_stashes_meanwhile(mission, repo, tmp_path):
    (signals := tmp_path / "signals").mkdir()
    wait = f"touch {signals}/began; until test -e {signals}/go; do sleep 0.02; done"
    command = f"{wait}; echo shown-own | git hash-object -w --stdin >&2; {EVERY_OBJECT} | {WORDS}"
    id = mission.detach("Look", *CONFINED, "--allow", f"edit:{signals}", "--command", command)
    eventually((signals / "began").exists)
    repo.write({"keys.log": "hidden-late"})
    repo.git("stash", "--all")
    (signals / "go").touch()

    assert mission("wait", id).stdout == "shown-own\n"


def test_nor_are_a_submodules(mission, repo, tmp_path):
    library = Repository(tmp_path / "library")
    library.commit({"code.txt": "shown-library"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", library.path, "sub")
    repo.git("commit", "--quiet", "--message=Add")
    repo.write({"sub/keys.txt": "hidden-stashed"})
    repo.git("-C", "sub", "stash", "--include-untracked")

    command = f"cd sub && git fsck >&2 && {EVERY_OBJECT} | {WORDS}"
    assert mission("run", "Look", *CONFINED, "--command", command).stdout == "shown-library\n"


@pytest.mark.slow
def test_nor_are_large_files_that_only_a_stash_has(mission, repo, lfs, mode):
    repo.commit({"assets/a.bin": "shown-past"})
    repo.commit({"assets/a.bin": "shown-now"})
    repo.write({"assets/a.bin": "hidden-stashed"})
    repo.git("stash")

    stores = f".git/borrowed/lfs {repo.path}/.git/lfs"
    look = f"cat assets/a.bin; echo; find {stores} -type f -exec awk 1 {{}} +"
    command = f"({look}; git cat-file --filters HEAD~:assets/a.bin)"
    seen = mission("run", "Look", *CONFINED, "--command", f"{command} | {WORDS}").stdout
    assert seen == "shown-now shown-past\n"


@pytest.mark.slow_after_first
def test_each_round_can_read_the_work_that_it_builds_on(mission, repo, lfs, mode):
    repo.commit({"assets/a.bin": "large\n"})
    sound = "git fsck --no-dangling && git log -p > /dev/null && rm -r assets && git checkout ."
    many = "for n in $(seq 150); do echo $n > $n.txt; done"
    command = f"""if test -e 150.txt; then {sound} && echo ok; elif test -e a; then {many}; echo ok
        else touch a; {split("b")}; fi"""

    done = mission.json("run", "root", *CONFINED, "--command", command, "--check", sound)
    assert done["status"] == "done" and repo.read(f"mission/{done['id']}", "150.txt") == "150"


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    "option", ["--depth=1", "--filter=blob:none", "--filter=tree:0", "--shared"]
)
def test_a_clone_that_lacks_objects_of_its_own(mission, repo, tmp_path, option):
    repo.commit({"shared.txt": "two\n"})
    repo.git("config", "uploadpack.allowFilter", "true")
    shutil.move(repo.path, origin := tmp_path / "origin")
    repo.path.mkdir()
    repo.git("clone", "--quiet", option, origin if option == "--shared" else origin.as_uri(), ".")

    command = "echo three > shared.txt && git commit -qam Own && git show HEAD~:shared.txt"
    assert mission("run", "Go", *CONFINED, "--command", command).stdout == "two\n"


def test_a_follow_up_can_read_what_was_never_accepted(mission, repo):
    words = ("--set", "max_failures=1", "--command", "echo shown-unmerged > a; exit 1")
    failed = mission.json("run", "Fail", *CONFINED, *words, status=1)

    command = f"{EVERY_OBJECT} | {WORDS}"
    followed = mission("run", "Look", "--from", failed["id"], "--command", command)
    assert followed.stdout == "shown-unmerged\n"


@pytest.mark.slow
def test_a_long_history_is_packed_once_unless_the_owner_rewrites_it(mission, repo):
    noise = random.Random(0).randbytes(5 * 1024**2).hex()
    repo.commit({"large.txt": noise})
    repo.commit({"word.txt": "shown-first"})

    def look():
        command = f"git fsck >&2 && {EVERY_OBJECT} | {WORDS}"
        seen = mission("run", "Look", *CONFINED, "--command", command).stdout.split()
        (tips,) = mission.home.glob("histories/*/tips")
        return seen, tips.read_text().strip(), os.stat(tips).st_ino

    _, *cached = look()
    repo.commit({"word.txt": "shown-second"})
    assert look() == (["shown-first", "shown-second"], *cached)

    for objects in mission.home.glob("histories/*/*/"):
        shutil.rmtree(objects)
    assert look()[0] == ["shown-first", "shown-second"]

    repo.git("reset", "--quiet", "--hard", "HEAD~2")
    repo.commit({"word.txt": "shown-third"})
    assert look()[:2] == (["shown-third"], repo.git("rev-parse", "HEAD"))


@pytest.mark.slow_after_first
@pytest.mark.parametrize("way", ["replace", "grafts"])
def test_a_history_that_the_owner_has_grafted_is_whole(mission, repo, way):
    repo.commit({"word.txt": "shown-past"})
    repo.commit({"word.txt": "shown-now"})
    if way == "replace":
        repo.git("replace", "--graft", "HEAD")
    else:
        repo.write({".git/info/grafts": f"{repo.git('rev-parse', 'HEAD')}\n"})

    command = f"git fsck >&2 && git log -p | {WORDS}"
    words = ("--set", "max_failures=1", "--command", command)
    assert mission("run", "Look", *CONFINED, *words).stdout == "shown-now shown-past\n"
