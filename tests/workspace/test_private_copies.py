"""A copy has a git directory of its own, which the engine never trusts, and passes on clean."""

import os
import shutil
import subprocess

import pytest

from mission_es import Engine
from mission_es.workspace.files import delete
from mission_es.workspace.private_copy import PrivateCopy
from mission_es.workspace.repository import Repository
from tests.support.cli import eventually
from tests.support.processes import until
from tests.support.tools import program
from tests.workspace.plays import finished, play, setbacks, split, touch, wait_for

EVERYTHING = """{ find . -path ./.git -prune -o -exec ls -ld {} + | awk '{print $1, $9}' | sort
    cat shared.txt lib/*; git config --local --list; git stash list; git status --short --ignored
    git for-each-ref --format='%(refname)'; ls .git .git/hooks .git/objects; }"""


async def test_a_workers_git_reaches_nothing_of_the_owners(repo, engine):
    repo.write({"shared.txt": "private draft\n"})
    repo.git("stash", "--quiet")
    repo.git("tag", "v1")
    repo.git("remote", "add", "origin", "https://me:made-up@example.invalid/a.git")
    before, refs = repo.checkout(), repo.git("for-each-ref")
    command = """git stash -q; git stash pop; git stash clear; git describe --tags > version
        git tag -d v1; git branch -D main; git config user.name other; touch .git/hooks/pre-commit
        cp .git/config config; git gc -q --prune=now; echo ok"""
    outcome = await finished(engine, command)

    branch = f"mission/{outcome.id}"
    assert repo.checkout() == before and not (repo.path / ".git/hooks/pre-commit").exists()
    assert [line for line in repo.git("for-each-ref").split("\n") if "mission" not in line] == (
        refs.split("\n")
    )
    assert [repo.read(branch, name) for name in ("shared.txt", "version")] == ["one", "v1"]
    assert "made-up" not in repo.read(branch, "config")


async def test_the_engine_runs_nothing_that_a_worker_wrote(repo, engine, tmp_path):
    repo.commit({"filter.sh": "exec cat\n", ".gitattributes": "*.txt filter=owners\n"})
    repo.git("config", "filter.owners.clean", "sh filter.sh")
    (outside := tmp_path / "outside").mkdir()
    (outside / "code.txt").write_text("not the worker's\n")
    evil = f"{touch(tmp_path / 'ran')}; cat"
    plant = f"""git commit -q --allow-empty -m Own; echo "{evil}" > filter.sh
        for hook in pre-commit post-checkout post-index-change reference-transaction; do
            cp filter.sh .git/hooks/$hook; chmod +x .git/hooks/$hook; done
        git config core.fsmonitor "{evil}"; git config filter.own.clean "{evil}"
        git config filter.own.smudge "{evil}"; echo '*.md filter=own' >> .gitattributes
        touch a.md a.txt; rm -r lib; ln -s {outside} lib; mkdir odd; mkfifo odd/.gitignore
        touch odd/file; rm -r .git/refs/tags .git/info; ln -s {outside} .git/info
        ln -s {outside} .git/refs/tags; mkfifo .git/refs/heads/pipe"""
    command = play(root=[f"{plant}; {split('a')}", "true"], a="true")
    outcome = await finished(engine, command)

    assert {"a.md", "a.txt", "lib", "odd/file"} < repo.files(f"mission/{outcome.id}")
    assert not (tmp_path / "ran").exists() and os.listdir(outside) == ["code.txt"]


async def test_a_damaged_git_directory_loses_no_file(repo, engine):
    command = """touch work.txt; git add .; git commit -qm Own; echo junk > .git/index
        for object in .git/objects/??/*; do rm -f $object; echo junk > $object; done; echo ok"""
    outcome = await finished(engine, command)

    assert "work.txt" in repo.files(f"mission/{outcome.id}")
    assert repo.git("fsck", "--no-dangling") == ""


async def test_a_copy_that_is_used_again_holds_nothing_of_its_last_node(repo, tmp_path):
    mess = """echo edited > shared.txt; git stash -q; git branch side; git config own.key 1
        touch new.txt a.log .git/hooks/own; mkdir -p empty/inner lib/.git node_modules/a locked
        touch locked/file; chmod 000 locked; chmod 400 lib/code.txt; chmod 555 lib; mkfifo pipe
        rm .gitignore; mission task give-up No."""
    looks = {name: f"{EVERYTHING} > {tmp_path / name}; ls -i kept >&2" for name in "ac"}
    inode = f"ls -i untouched >> {tmp_path / 'inodes'}"
    repo.commit({"untouched": "", "kept": ""})
    parts = {name: f"{look}; {inode}" for name, look in looks.items()}
    async with Engine(capacity=1, in_place=False) as engine:
        await finished(engine, play(root=[split("a", "b", "c"), "true"], b=mess, **parts))

    assert (tmp_path / "c").read_text() == (tmp_path / "a").read_text() != ""
    assert len(set((tmp_path / "inodes").read_text().splitlines())) == 1, "it was not used again"


async def test_disk_follows_the_nodes_that_run(repo, tmp_path, mission_home):
    ask = ["echo $title > $title.log; mission task ask Go? --assume yes", "cp $title.log $title"]
    command = play(root=[split(*"abcd"), "true"], **dict.fromkeys("abcd", ask))
    async with Engine(capacity=1, in_place=False) as engine:
        mission = await engine.create("root", "Do it", command=command)

        async def all_wait():
            return (await engine.show(mission.id))["questions"] == 4

        await until(all_wait)
        assert len(list(mission_home.glob("copies/*/*/work"))) == 1
        for node in (await engine.show(mission.id))["nodes"][1:]:
            await engine.answer(node["id"], "yes")
        await mission.wait()
        await until(lambda: not any(mission_home.glob("copies/*")))

    assert [repo.read(f"mission/{mission.id}", name) for name in "abcd"] == list("abcd")


async def test_a_check_sees_the_whole_commit_of_a_sparse_shallow_clone(repo, engine, tmp_path):
    repo.commit({"second.txt": "2\n"})
    repo.git("clone", "--quiet", "--depth=1", "--sparse", repo.path.as_uri(), tmp_path / "clone")
    whole = "test -e lib/code.txt && git log > /dev/null"
    command = f"{whole} && echo two > lib/code.txt && git commit -qam Own && echo ok"
    outcome = await finished(engine, command, directory=tmp_path / "clone", check=whole)

    assert await setbacks(engine, outcome.id) == []
    assert repo.git("-C", tmp_path / "clone", "show", f"mission/{outcome.id}:lib/code.txt") == "two"


async def test_a_repository_with_sha256_ids(repo, engine, tmp_path):
    repo.git("init", "--quiet", "--object-format=sha256", other := tmp_path / "other")
    repo.git("-C", other, "commit", "--quiet", "--allow-empty", "--message=Begin")
    command = play(
        root=[f"touch a; git add a; git commit -qm Own; {split('b')}", "rm a"], b="touch b"
    )
    outcome = await finished(engine, command, directory=other)

    assert repo.git("-C", other, "ls-tree", "--name-only", f"mission/{outcome.id}") == "b"


async def test_lfs_files_are_whole_in_a_copy_and_in_every_commit(repo, lfs, engine):
    repo.commit({"assets/a.bin": "small\n"})
    shutil.rmtree(repo.path / ".git/hooks")  # Git LFS installs its own wherever it runs
    before = repo.checkout()
    command = """set -e; seq 9999 > assets/a.bin; git commit -qam First; git checkout main -- assets
        grep -q small assets/a.bin; seq 99999 > assets/a.bin; echo ok"""
    outcome = await finished(engine, command, check="tail -1 assets/a.bin | grep -qx 99999")

    assert outcome.result == "ok" and repo.checkout() == before
    assert not (repo.path / ".git/hooks").exists()
    for revision, last in (("", "99999"), ("^2", "9999")):
        repo.git("checkout", "--quiet", "--detach", f"mission/{outcome.id}{revision}")
        assert (repo.path / "assets/a.bin").read_text().split()[-1] == last


async def test_encrypted_files_are_plain_in_a_copy_and_in_no_commit(repo, git_crypt, engine):
    repo.commit({"a.vault": "first plain text\n"})
    command = """set -e; grep -q first a.vault; echo second plain text > a.vault
        git commit -qam Own; echo third plain text > a.vault; echo ok"""
    outcome = await finished(engine, command)

    log = subprocess.check_output(["git", "log", "--all", "--patch", "--text", "--no-textconv"])
    assert b"Own" in log and b"plain text" not in log
    repo.git("switch", "--quiet", f"mission/{outcome.id}")
    assert (repo.path / "a.vault").read_text() == "third plain text\n"


@pytest.mark.parametrize("is_mounted", [False, True])
def test_the_workers_git_is_quiet_with_and_without_mounts(repo, lfs, tmp_path, is_mounted):
    repo.commit({"assets/a.bin": "large\n"})
    copy, commit = PrivateCopy(Repository(repo.path), tmp_path / "copy"), repo.git("rev-parse", "@")
    copy.start_afresh(commit)
    copy.give_git_directory(commit, {})
    script = "git status -s; rm -r lib assets; git checkout -q .; git log --format=; cat */*"
    command = ["sh", "-ec", script]
    if is_mounted:
        mounts = [w for o, p in copy.borrowed.items() for w in ("--ro-bind", o, repo.path / p)]
        bwrap = program("bwrap", debian=["bubblewrap"], conda=["bubblewrap"])
        top = ["--dev-bind", "/", "/", "--bind", copy.path, repo.path, "--chdir", repo.path]
        command = [bwrap, *top, *mounts, *command]
    ran = subprocess.run(command, cwd=copy.path, capture_output=True, text=True)

    assert (ran.stderr, ran.stdout) == ("", "large\ncode\n")


@pytest.mark.slow
def test_a_mission_runs_on_from_a_backup_that_is_older_than_the_repository(mission, repo, tmp_path):
    first = f"touch before.txt; {touch(tmp_path / 'began')}; {wait_for(tmp_path / 'go')}"
    command = f"[ -e {tmp_path}/go ] && touch after.txt || {{ {first}; }}; echo ok"
    id = mission.detach("root", "--command", command, "--set", "in_place=false")
    eventually((tmp_path / "began").exists)
    mission.kill_engine()
    shutil.copytree(mission.home, tmp_path / "backup", True, shutil.ignore_patterns("scratch"))
    (tmp_path / "go").touch()
    mission("wait", id)
    mission("stop")
    repo.git("gc", "--quiet", "--prune=now")

    delete(mission.home)
    (tmp_path / "backup").rename(mission.home)
    (mission.home / "copies" / id / id / "work/only in the backup").touch()
    mission("wait", id)

    landed = repo.files(f"mission/{id}") - repo.files("main")
    assert landed == {"before.txt", "after.txt", "only in the backup"}
