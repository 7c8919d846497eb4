"""What a worker left is on the branch, or is kept and named."""

from pathlib import Path

import pytest

from mission_es.workspace.files import delete
from tests.support.processes import until
from tests.support.watching import events
from tests.workspace.plays import complaints, finished, left, play, setbacks, split, touch, wait_for
from tests.workspace.repository import Repository

ASK = "mission task ask Go? --assume yes"
FILE_URLS = ("-c", "protocol.file.allow=always")


async def test_what_a_descendant_undoes_of_its_ancestors_work_stays_undone(repo, engine):
    command = play(
        root=[f"echo debug > shared.txt; touch plan.txt; {split('child')}", "true"],
        child=[f"rm plan.txt; git rm -q lib/code.txt; {split('grandchild')}", "true"],
        grandchild="git checkout main -- .",
    )
    outcome = await finished(engine, command)

    assert repo.git("diff", "main", f"mission/{outcome.id}") == ""
    assert await setbacks(engine, outcome.id) == []


async def test_a_reset_undoes_the_owners_commit(repo, engine):
    repo.commit({"mistake.txt": "wrong\n"})
    outcome = await finished(engine, "git reset -q --hard HEAD~1; echo undone")

    assert repo.files(f"mission/{outcome.id}") == repo.files("main~1")


async def test_a_reset_undoes_accepted_work_only_once_the_worker_knows_that(repo, engine):
    command = play(root=[split("a"), "git reset -q --hard main"], a="touch a.txt")
    outcome = await finished(engine, command)

    assert await setbacks(engine, outcome.id) == ["unconfirmed"]
    assert "undoes other nodes' accepted changes to a.txt" in await complaints(engine, outcome.id)
    assert "a.txt" not in repo.files(f"mission/{outcome.id}")


async def test_saved_work_that_a_worker_resets_away_is_kept(repo, engine):
    command = play(root=[f"echo hours > work.txt; {ASK}", "git reset -q --hard main"])
    outcome = await finished(engine, command, answer_within=0.01)

    [place] = (await left(engine, outcome.id)).values()
    assert repo.read(place, "work.txt") == "hours"
    assert repo.files(f"mission/{outcome.id}") == repo.files("main")


async def test_a_result_from_a_branch_off_an_older_commit_undoes_nothing(repo, engine):
    aside = "git switch -qc feature main; touch own.txt; git add .; git commit -qm Own"
    outcome = await finished(engine, play(root=[split("a"), aside, "true"], a="touch a.txt"))

    assert {"a.txt", "own.txt"} < repo.files(f"mission/{outcome.id}")


@pytest.mark.parametrize(
    "visit",
    ["git checkout -q --detach main", "git bisect start HEAD main~2", "git reset --hard main"],
)
async def test_a_round_that_is_cut_short_on_an_older_commit_loses_nothing(
    repo, engine, tmp_path, visit
):
    repo.commit({"second.txt": "2\n"})
    repo.commit({"third.txt": "3\n"})
    commit = "touch committed.txt; git add .; git commit -qm Own" if "reset" not in visit else ":"
    away = f"{commit}; {visit}; echo scratch > probe.txt; {touch(tmp_path / 'away')}; sleep 100"
    command = play(root=[f"touch saved.txt; {ASK}", away, 'echo "$prompt"; exit'])
    mission = await engine.create("root", "Do it", command=command, answer_within=0.01)
    await until((tmp_path / "away").exists)

    await engine.pause(mission.id)
    await engine.resume(mission.id)
    outcome = await mission.wait()

    landed, places = repo.files(f"mission/{mission.id}"), await left(engine, mission.id)
    assert repo.files("main") | {"saved.txt"} <= landed
    assert ("committed.txt" in landed) == ("reset" not in visit)
    assert "probe.txt" in landed.union(*map(repo.files, places.values()))
    assert "ended with HEAD on a commit that lacks some of the work" in outcome.result


async def test_a_round_that_is_cut_short_with_older_files_keeps_the_newer_ones(
    repo, engine, tmp_path
):
    away = f"git checkout main -- .; {touch(tmp_path / 'away')}; sleep 100"
    command = play(root=[f"echo hours > shared.txt; {ASK}", away, 'echo "$prompt"; exit'])
    mission = await engine.create("root", "Do it", command=command, answer_within=0.01)
    await until((tmp_path / "away").exists)

    await engine.pause(mission.id)
    await engine.resume(mission.id)
    outcome = await mission.wait()

    [place] = (await left(engine, mission.id)).values()
    assert repo.read(place, "shared.txt") == "hours"
    assert "cut short while shared.txt lacked" in outcome.result


async def test_a_commit_that_a_cut_round_falls_back_on_brings_no_submodule_or_dependency(
    repo, engine, tmp_path
):
    away = f"""git init -q inner; echo x > inner/x; git -C inner add x; mkdir node_modules
        git -C inner -c user.name=w -c user.email=w@example.invalid commit -qm Inside
        touch node_modules/a.js; git add --all 2> /dev/null; git commit -qm All
        git checkout -q --detach main 2> /dev/null; {touch(tmp_path / "away")}; sleep 100"""
    mission = await engine.create("root", "Do it", command=play(root=[away, "true"]))
    await until((tmp_path / "away").exists)

    await engine.pause(mission.id)
    await engine.resume(mission.id)
    await mission.wait()

    assert repo.files(f"mission/{mission.id}") - repo.files("main") == {"inner/x"}


async def test_commits_that_only_the_reflog_still_has_are_kept(repo, engine, tmp_path):
    away = f"""git checkout -q --detach; touch detached; git add .; git commit -qm Detached
        git checkout -q - 2> /dev/null; touch reset; git add .; git commit -qm Reset
        git reset -q --hard HEAD~1; {touch(tmp_path / "away")}; sleep 100"""
    mission = await engine.create("root", "Do it", command=play(root=[away, "true"]))
    await until((tmp_path / "away").exists)

    await engine.pause(mission.id)
    await engine.resume(mission.id)
    await mission.wait()

    kept = map(repo.files, (await left(engine, mission.id)).values())
    assert set().union(*kept) - repo.files("main") == {"detached", "reset"}


async def test_what_a_rebase_has_stashed_is_kept_when_the_round_is_cut_short(
    repo, engine, tmp_path
):
    repo.git("branch", "other", repo.git("commit-tree", "-m", "Other", "-p", "main", "main:lib"))
    away = f"""echo mine > shared.txt; git commit -qam Mine; echo hours >> lib/code.txt
        git rebase --autostash other || {touch(tmp_path / "away")}; sleep 100"""
    mission = await engine.create("root", "Do it", command=play(root=[away, "true"]))
    await until((tmp_path / "away").exists)

    await engine.pause(mission.id)
    await engine.resume(mission.id)
    await mission.wait()

    [stash] = [at for (kind, _), at in (await left(engine, mission.id)).items() if kind == "stash"]
    assert repo.read(stash, "lib/code.txt") == "code\nhours"


@pytest.mark.parametrize(
    ("content", "resolve", "is_merged"),
    [("text", "echo both > shared.txt; git add .", True), ("\0binary", "true", False)],
)
async def test_a_merge_that_the_worker_leaves_uncommitted_counts_once_it_is_resolved(
    repo, engine, content, resolve, is_merged
):
    repo.git("switch", "--quiet", "--create", "other")
    repo.commit({"shared.txt": f"their {content}\n"})
    repo.git("switch", "--quiet", "main")
    repo.commit({"shared.txt": f"our {content}\n"})
    outcome = await finished(engine, play(root=f"git merge other || {resolve}"))

    assert ("other" in repo.git("branch", "--merged", f"mission/{outcome.id}")) == is_merged


async def test_a_worktree_is_not_merged_and_what_is_new_in_it_is_kept(repo, engine):
    aside = """touch own.txt; git worktree add -q --detach trial; cd trial
        touch committed.txt; git add .; git commit -qm Trial; echo hours > draft.txt"""
    outcome = await finished(engine, play(root=[aside, "true"]))

    assert repo.files(f"mission/{outcome.id}") - repo.files("main") == {"own.txt"}
    assert "trial is a git worktree" in await complaints(engine, outcome.id)
    places = {kind: place for (kind, _), place in (await left(engine, outcome.id)).items()}
    assert "committed.txt" in repo.files(places["commit"])
    assert Path(places["copy"], "trial/draft.txt").read_text() == "hours\n"
    assert not Path(places["copy"], "trial/shared.txt").exists()


async def test_a_file_that_the_set_up_changed_is_work_once_the_worker_commits_it(repo, engine):
    setup = "echo locked | tee shared.txt > lib/code.txt"
    outcome = await finished(engine, "git commit -m Lock shared.txt", setup=setup)

    assert repo.git("diff", "--name-only", "main", f"mission/{outcome.id}") == "shared.txt"


async def test_the_unignored_part_of_a_package_managers_directory_is_merged(repo, engine):
    repo.commit({".gitignore": ".yarn/*\n!.yarn/patches\n"})
    command = "mkdir -p .yarn/patches .yarn/cache; echo 1 | tee .yarn/patches/a .yarn/cache/b"
    outcome = await finished(engine, command)

    assert repo.files(f"mission/{outcome.id}") - repo.files("main") == {".yarn/patches/a"}
    assert await left(engine, outcome.id) == {}


async def test_after_a_new_git_init_the_files_count(repo, engine):
    anew = "rm -rf .git lib; git init -q; echo two > shared.txt; git add ."
    commit = "git -c user.name=w -c user.email=w@example.invalid commit -qm New"
    outcome = await finished(engine, f"{anew}; {commit}; echo ok")

    changed = repo.git("diff", "--name-status", "main", f"mission/{outcome.id}")
    assert changed == "D\tlib/code.txt\nM\tshared.txt"


async def test_files_that_git_can_not_take_are_kept_and_the_node_goes_on(repo, engine):
    unfit = "echo '*.txt working-tree-encoding=UTF-16' > .gitattributes; echo odd > work.txt"
    outcome = await finished(engine, play(root=[unfit, "touch again.txt"]))

    assert "Git could not save" in await complaints(engine, outcome.id)
    assert Path((await left(engine, outcome.id))["copy", "."], "work.txt").read_text() == "odd\n"
    assert "again.txt" in repo.files(f"mission/{outcome.id}")


async def test_no_setting_of_the_owners_or_the_workers_git_hides_an_edit(repo, engine):
    names = ["assumed", "skipped", "same-time", "mode", "sparse/kept", "untracked.log"]
    repo.write(dict.fromkeys(names, "old\n"))
    repo.git("add", "--force", ".")
    repo.git("commit", "--quiet", "--message=More")
    for setting in ("ignoreStat true", "fileMode false", "trustCtime false", "checkStat minimal"):
        repo.git("config", *f"core.{setting}".split())
    command = """set -e
        git update-index --assume-unchanged assumed; echo new > assumed
        git update-index --skip-worktree skipped; echo new > skipped
        cp -p same-time .git/time; echo new > same-time; touch -r .git/time same-time
        git config core.fileMode false; chmod +x mode
        echo excluded >> .git/info/exclude; echo new > excluded
        git rm -q --cached untracked.log; echo new > forced.log; git add --force forced.log
        git update-index --skip-worktree sparse/kept; rm sparse/kept
        echo ok"""
    outcome = await finished(engine, play(root=[command, "true"]))

    branch = f"mission/{outcome.id}"
    assert repo.git("diff", "--name-status", "--no-renames", "main", branch).split("\n") == [
        *("M\tassumed", "A\texcluded", "A\tforced.log", "M\tmode", "M\tsame-time", "M\tskipped"),
        "D\tuntracked.log",
    ]


async def test_two_directories_that_swap_names_are_seen(repo, engine):
    repo.commit({"a/file": "a\n", "b/file": "b\n"})
    outcome = await finished(engine, "mv a c; mv b a; mv c b; echo ok")

    assert [repo.read(f"mission/{outcome.id}", f"{name}/file") for name in "ab"] == ["b", "a"]


async def test_a_nested_repository_lands_as_files_and_its_history_is_kept(repo, engine):
    command = """git init -q inner; cd inner; echo x > x; git add x
        git -c user.name=w -c user.email=w@example.invalid commit -qm Inside; touch .git/hooks/evil
        cd ..; git add --all 2> /dev/null; git commit -qm Outside; echo ok"""
    outcome = await finished(engine, command)

    kept = Path((await left(engine, outcome.id))["repository", "inner"])
    assert repo.read(f"mission/{outcome.id}", "inner/x") == "x"
    assert repo.git("-C", kept, "log", "--format=%s") == "Inside"
    assert not (kept / ".git/hooks").exists() and not (kept / ".git/config").exists()


async def test_stashes_and_branches_outlast_a_round_and_are_kept_and_named(repo, engine):
    first = f"""echo popped > shared.txt; git stash -q; touch stashed.txt; git stash -qu
        git switch -qc side; touch side.txt; git add .; git commit -qm Side; git switch -q -
        git tag v1; {ASK}"""
    command = play(root=[first, "git stash pop -q 'stash@{1}'; git rev-parse side v1", "true"])
    outcome = await finished(engine, command, answer_within=0.01)

    places = {kind: place for (kind, _), place in (await left(engine, outcome.id)).items()}
    assert repo.read(f"mission/{outcome.id}", "shared.txt") == "popped"
    assert repo.files(f"{places['stash']}^3") == {"stashed.txt"}
    assert "side.txt" in repo.files(places["branch"]) and repo.git("rev-parse", places["tag"])
    assert "Your branch side is not merged" in await complaints(engine, outcome.id)
    assert repo.git("tag") == "" and repo.git("stash", "list") == ""


async def test_a_worker_hears_of_ignored_files_and_all_but_dependencies_and_caches_are_kept(
    repo, engine
):
    repo.commit({".gitignore": "build/\nreports/\nnode_modules/\n*.pyc\n*.o\n.venv\n"})
    first = """mkdir -p src/build reports node_modules/a __pycache__ .venv
        echo source > src/build/gen.py; echo found > reports/audit.md; echo x > reports/draft.md
        touch node_modules/a/index.js __pycache__/a.pyc stray.pyc .venv/pyvenv.cfg main.o"""
    command = play(root=[first, "git add --force src/build/gen.py; rm reports/draft.md"])
    outcome = await finished(engine, command)

    said, places = await complaints(engine, outcome.id), await left(engine, outcome.id)
    assert await setbacks(engine, outcome.id) == ["unconfirmed"]
    assert "Git ignores src/build/gen.py" in said and "main.o" not in said
    assert set(places) == {("ignored", "reports/audit.md"), ("ignored", "main.o")}
    assert Path(places["ignored", "reports/audit.md"]).read_text() == "found\n"
    assert repo.files(f"mission/{outcome.id}") - repo.files("main") == {"src/build/gen.py"}


async def test_a_file_written_in_a_directory_that_the_owner_passes_on_is_kept(repo, engine):
    repo.commit({".gitignore": "data/\n", ".worktreeinclude": "data/\n"})
    repo.write({"data/input.csv": "given\n"})
    outcome = await finished(engine, "cp data/input.csv data/output.csv && echo ok")

    places = await left(engine, outcome.id)
    assert {key: Path(place).read_text() for key, place in places.items()} == {
        ("ignored", "data/output.csv"): "given\n"
    }


async def test_a_failed_nodes_ignored_files_are_kept_and_come_back_on_a_retry(repo, engine):
    many = "mkdir run.log; for n in $(seq 50); do echo $n > run.log/$n; done"
    command = play(root=[f"{many}; exit 1", "cp run.log/50 last.txt"])
    outcome = await finished(engine, command, max_failures=1)
    assert list(await until(lambda: left(engine, outcome.id))) == [("ignored", "run.log/")]

    await engine.retry(outcome.id)
    await engine.wait(outcome.id)
    assert repo.read(f"mission/{outcome.id}", "last.txt") == "50"


@pytest.fixture
def library(repo, tmp_path):
    """A submodule at `sub`, whose origin is one commit ahead."""
    library = Repository(tmp_path / "library")
    library.commit({"a.txt": "a\n", "b.txt": "b\n", "c.txt": "c\n"})
    repo.git(*FILE_URLS, "submodule", "add", library.path, "sub")
    repo.git("commit", "--quiet", "--message=Add a submodule")
    library.commit({"d.txt": "d\n"})
    repo.git("-C", "sub", "fetch", "--quiet")
    return library


@pytest.mark.parametrize("is_checked_out", [True, False])
async def test_edits_inside_a_submodule_are_kept_and_named(repo, library, engine, is_checked_out):
    if not is_checked_out:
        repo.git("submodule", "deinit", "sub")
    edit = f"""git {" ".join(FILE_URLS)} submodule -q update --init; cd sub
        echo edited > a.txt; rm b.txt; touch c.txt; echo new > new.txt; git add --all
        git -c user.name=w -c user.email=w@example.invalid commit -qm Edit; cd ..; git add sub"""
    outcome = await finished(engine, play(root=[edit, "true"]))

    kept = {
        name: Path(place).read_text()
        for (_, name), place in (await left(engine, outcome.id)).items()
    }
    expected = {"sub/a.txt": "edited\n", "sub/new.txt": "new\n", "deleted-files.txt": "sub/b.txt\n"}
    assert kept == expected
    assert "sub/a.txt is inside a submodule" in await complaints(engine, outcome.id)
    assert repo.git("diff", "main", f"mission/{outcome.id}") == ""


async def test_a_submodule_is_filled_in_and_can_move_to_a_published_commit(repo, library, engine):
    command = "test -e sub/a.txt && git -C sub checkout -q origin/main && git add sub && echo ok"
    outcome = await finished(engine, command, max_failures=1)

    assert repo.git("rev-parse", f"mission/{outcome.id}:sub") == library.git("rev-parse", "HEAD")
    assert await left(engine, outcome.id) == {}


async def test_a_submodule_that_is_moved_stays_one_and_its_edits_are_kept(repo, library, engine):
    move = "git mv sub moved; cd moved; echo edited > a.txt; git commit -qam Edit; git -C .. add ."
    outcome = await finished(engine, play(root=[move, "true"]), check="test -e moved/b.txt")

    assert repo.git("rev-parse", f"mission/{outcome.id}:moved") == repo.git("rev-parse", "main:sub")
    assert set(await left(engine, outcome.id)) == {("submodule", "moved/a.txt")}


async def test_a_branch_in_a_submodule_is_kept_as_a_patch(repo, library, engine):
    aside = "git switch -qc fix; echo hours >> a.txt; git commit -qam Fix; git switch -qd HEAD~"
    outcome = await finished(engine, f"cd sub; {aside}; echo done")

    [patch] = (await left(engine, outcome.id)).values()
    repo.git("-C", "sub", "-c", "user.name=o", "-c", "user.email=o@example.invalid", "am", patch)
    assert (repo.path / "sub/a.txt").read_text() == "a\nhours\n"


@pytest.mark.parametrize("ending", ["echo done", "mission task submit done", "exit 1"])
async def test_a_copy_that_is_removed_during_a_round_is_made_again_at_no_charge(
    repo, engine, tmp_path, mission_home, ending
):
    second = f"touch lost.txt; {touch(tmp_path / 'began')}; {wait_for(tmp_path / 'go')}; cd /"
    command = play(root=[f"touch saved.txt; {ASK}", f"{second}; {ending}; exit", "touch again.txt"])
    mission = await engine.create("root", "Do it", command=command, answer_within=0.01)
    await until((tmp_path / "began").exists)

    delete(mission_home / "copies")
    (tmp_path / "go").touch()
    await mission.wait()

    assert await setbacks(engine, mission.id) == ["copy-lost"]
    assert repo.files(f"mission/{mission.id}") - repo.files("main") == {"saved.txt", "again.txt"}


@pytest.mark.slow_after_first
@pytest.mark.parametrize("damaged", [".", "work", "work/.git", "work/lib", "index"])
async def test_a_waiting_nodes_damaged_copy_is_made_again(repo, engine, mission_home, damaged):
    command = play(root=[f"touch saved.txt; {ASK}", 'test -z "$(git status --short)"; ls lib/*'])
    mission = await engine.create("root", "Do it", command=command)
    await until(lambda: events(engine, mission.id, "released"))
    place = mission_home / "copies" / mission.id / mission.id / damaged
    delete(place) if place.is_dir() else place.write_text("damaged")

    await engine.answer(mission.id, "yes")
    await mission.wait()

    assert await setbacks(engine, mission.id) == []
    assert repo.files(f"mission/{mission.id}") == repo.files("main") | {"saved.txt"}
