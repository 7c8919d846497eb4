"""Private copies and the mission's branch, with commands as workers."""

import os

import pytest

from mission_es import Engine, Refusal
from tests.support.agents import submit
from tests.support.processes import until
from tests.support.watching import events
from tests.workspace.plays import finished, play, setbacks, split, touch, wait_for, wait_for_landing

START = {"shared.txt", "lib/code.txt", ".gitignore"}


async def test_work_lands_on_the_branch_and_the_checkout_stays_as_it_was(repo, engine):
    repo.write({"shared.txt": "edited\n", "staged.txt": "staged\n", "untracked.txt": "mine\n"})
    repo.git("add", "staged.txt")
    before = repo.checkout()

    outcome = await finished(engine, "cat shared.txt > 'né w.txt'; rm -r lib; touch a.log; echo ok")

    branch = f"mission/{outcome.id}"
    assert repo.files(branch) == {"shared.txt", ".gitignore", "né w.txt"}
    assert repo.read(branch, "né w.txt") == "one"
    assert repo.landed(outcome.id) == ["root"]
    assert repo.checkout() == before
    assert repo.worktrees() == [] and repo.git("for-each-ref", "refs/missions/*/nodes/*") == ""


async def test_only_agents_are_isolated_unless_that_is_asked_for(repo, fake):
    fake.on("Do it", ("run", "touch agent.txt"), submit("made"))
    async with Engine(agents={"fake": fake.profile()}) as engine:
        await finished(engine, "touch command.txt; echo made")
        isolated = await finished(engine, None, agent="fake")
        assert not (repo.path / "agent.txt").exists()
        await finished(engine, None, agent="fake", in_place=True)

    assert repo.files(f"mission/{isolated.id}") == START | {"agent.txt"}
    assert (repo.path / "command.txt").exists() and (repo.path / "agent.txt").exists()


async def test_children_see_the_work_before_the_split_and_what_they_run_after(repo, engine):
    command = play(
        root=[
            "echo plan > plan.txt; touch kept.log; "
            + split("a", "b", "c", c={"after": ["a", "b"]}),
            "test -e kept.log; cat plan.txt c.txt > all.txt",
        ],
        a="echo revised > plan.txt",
        b="test -e plan.txt; echo b > b.txt",
        c="cat plan.txt b.txt > c.txt",
    )
    outcome = await finished(engine, command)

    assert repo.read(f"mission/{outcome.id}", "all.txt").split() == ["revised", "revised", "b"]
    assert sorted(repo.landed(outcome.id)) == ["a", "b", "c", "root"]
    assert await setbacks(engine, outcome.id) == ["unconfirmed"]  # the root hears of kept.log


async def test_a_conflict_goes_back_until_no_marker_is_left(repo, engine, tmp_path):
    command = play(
        root=[split("a", "b"), "true"],
        a=f"{wait_for(tmp_path / 'b')}; echo a > shared.txt",
        b=[
            f"{touch(tmp_path / 'b')}; echo b > shared.txt; {wait_for_landing('a')}",
            'grep -q "^<<<<<<<" shared.txt; echo "$prompt" | grep -q "Unresolved.*shared.txt"',
            "sed -i.log '/^>>>>>>>/d' shared.txt",
            "echo a and b > shared.txt; rm *.log",
        ],
    )
    outcome = await finished(engine, command)

    assert await setbacks(engine, outcome.id) == ["conflict"] * 3
    assert repo.read(f"mission/{outcome.id}", "shared.txt") == "a and b"
    assert "<<<<<<<" not in repo.git("log", "--patch", f"mission/{outcome.id}")


async def test_a_conflict_that_arises_between_rounds_is_in_the_prompt(repo, engine):
    ask = "echo mine > shared.txt; mission task ask Go? --assume yes"
    command = play(root=[ask, 'cp .mission-conflicts/1/yours shared.txt; echo "$prompt"; exit'])
    mission = await engine.create("root", "Do it", command=command)
    await until(lambda: events(engine, mission.id, "work-saved"))
    repo.git("rm", "--quiet", "shared.txt")
    repo.git("commit", "--quiet", "--message=Remove it")
    repo.git("branch", "--force", f"mission/{mission.id}", "main")

    await engine.answer(mission.id, "yes")
    outcome = await mission.wait()

    assert f"shared.txt deleted in mission/{mission.id} and modified in your work" in outcome.result
    assert repo.read(f"mission/{mission.id}", "shared.txt") == "mine"


async def test_markers_of_a_workers_own_merge_are_not_merged_but_a_text_about_them_is(repo, engine):
    git = "git -c user.name=w -c user.email=w@example.invalid"
    own_merge = (
        f"echo x > shared.txt; {git} stash -q; echo y > shared.txt; {git} commit -qam Mine; "
        f"{git} stash pop || true; printf '<<<<<<< HEAD\\n' > about.txt"
    )
    outcome = await finished(engine, play(root=[own_merge, "echo xy > shared.txt; git stash drop"]))

    assert await setbacks(engine, outcome.id) == ["conflict"]
    assert repo.read(f"mission/{outcome.id}", "about.txt") == "<<<<<<< HEAD"
    assert "Mine" in repo.git("log", "--format=%s", f"mission/{outcome.id}").splitlines()


async def test_the_work_of_a_failed_node_survives_and_a_retry_goes_on_from_it(
    repo, engine, mission_home
):
    command = play(root=["echo half > half.txt; exit 1", "cp half.txt whole.txt"])
    outcome = await finished(engine, command, max_failures=1)
    await until(lambda: not (mission_home / "copies" / outcome.id).exists())

    [saved] = await events(engine, outcome.id, "work-saved")
    assert outcome.status == "failed" and not saved["merged"]
    assert repo.read(saved["ref"], "half.txt") == "half"
    assert repo.files(f"mission/{outcome.id}") == START

    await engine.retry(outcome.id)
    await engine.wait(outcome.id)
    assert repo.read(f"mission/{outcome.id}", "whole.txt") == "half"


async def test_clean_up_keeps_uncommitted_work_under_a_logged_ref_and_pushes_nothing(
    repo, engine, tmp_path, mission_home
):
    remote = tmp_path / "remote.git"
    repo.git("init", "--quiet", "--bare", remote)
    repo.git("remote", "add", "origin", remote)
    first = f"touch root.txt; {split('a')}"
    command = play(root=first, a=f"echo a > a.txt; {touch(tmp_path / 'a')}; sleep 100")
    mission = await engine.create("root", "Do it", command=command)
    await until((tmp_path / "a").exists)

    await engine.cancel(mission.id)
    await until(lambda: not (mission_home / "copies" / mission.id).exists())

    saved = await events(engine, mission.id, "work-saved")
    kept = [repo.files(ref) - START for ref in {event["ref"] for event in saved}]
    assert sorted(kept, key=len) == [{"root.txt"}, {"root.txt", "a.txt"}]
    assert repo.worktrees() == [] and repo.git("ls-remote", "origin") == ""


async def test_a_subdirectory_of_a_linked_worktree_on_a_detached_head(repo, engine, tmp_path):
    linked = tmp_path / "linked"
    repo.git("worktree", "add", "--quiet", "--detach", linked)
    child = (
        """[{\\"title\\": \\"a\\", \\"description\\": \\"a\\", \\"unit\\": \\"$PWD/code.txt\\"}]"""
    )
    command = play(
        root=[f'mission task note n; echo "{child}" | mission task decompose -', "true"],
        a="echo more >> code.txt",
    )
    outcome = await finished(engine, command, directory=linked / "lib", check="grep more code.txt")

    assert repo.read(f"mission/{outcome.id}", "lib/code.txt") == "code\nmore"
    [decomposed] = await events(engine, outcome.id, "decomposed")
    assert decomposed["children"][0]["unit"] == str(linked / "lib" / "code.txt")
    assert len(repo.worktrees()) == 1


async def test_a_repository_with_no_commit(empty, engine):
    outcome = await finished(engine, "touch first.txt; echo ok")

    assert empty.files(f"mission/{outcome.id}") == {"first.txt"}
    assert empty.git("branch", "--list", "main") == ""


async def test_hooks_signing_and_a_hooks_variables_have_no_effect(
    repo, engine, tmp_path, monkeypatch
):
    before = repo.git("rev-parse", "main")
    for name in ("pre-commit", "post-checkout", "reference-transaction", "post-index-change"):
        hook = repo.path / ".git" / "hooks" / name
        hook.write_text(f"#!/bin/sh\n{touch(tmp_path / 'hooked')}\nexit 1\n")
        hook.chmod(0o755)
    repo.git("config", "commit.gpgSign", "true")
    repo.git("config", "gpg.program", "false")
    repo.git("config", "user.useConfigOnly", "true")
    monkeypatch.setenv("GIT_DIR", str(repo.path / ".git"))

    outcome = await finished(engine, 'touch new.txt; echo "[$GIT_DIR]"')

    assert outcome.result == "[]" and "new.txt" in repo.files(f"mission/{outcome.id}")
    assert not (tmp_path / "hooked").exists() and repo.git("rev-parse", "main") == before


async def test_a_branch_that_the_user_has_checked_out_is_not_moved(repo, engine, tmp_path):
    command = f"{touch(tmp_path / 'began')}; {wait_for(tmp_path / 'go')}; touch new.txt; echo ok"
    mission = await engine.create("root", "Do it", command=command)
    await until((tmp_path / "began").exists)
    repo.git("switch", "--quiet", f"mission/{mission.id}")
    repo.commit({"users.txt": "mine\n"})
    before = repo.checkout()

    (tmp_path / "go").touch()
    await mission.wait()

    [saved] = [each for each in await events(engine, mission.id, "work-saved") if each["merged"]]
    assert repo.checkout() == before
    assert repo.files(saved["ref"]) == START | {"users.txt", "new.txt"}


async def test_a_worker_that_switches_branch_or_deletes_dot_git_moves_no_other_ref(repo, engine):
    repo.git("branch", "other")
    outcome = await finished(engine, "git switch -q other; touch new.txt; rm -r .git; echo ok")

    assert repo.git("rev-parse", "other") == repo.git("rev-parse", "main")
    assert "new.txt" in repo.files(f"mission/{outcome.id}")


async def test_odd_changes_are_committed_as_they_are(repo, engine):
    command = (
        "rm shared.txt; mkdir shared.txt; touch shared.txt/inner; rm -r lib; ln -s shared.txt lib; "
        "git init -q app; touch app/main.c; touch \"$(printf 'line\\nbreak')\"; "
        "mkdir cache.log; touch cache.log/x; chmod a-w cache.log; echo ok"
    )
    outcome = await finished(engine, command)

    expected = {".gitignore", "shared.txt/inner", "lib", "app/main.c", "line\nbreak"}
    assert repo.files(f"mission/{outcome.id}") == expected


async def test_locks_that_a_killed_git_left_wedge_nothing(repo, engine, tmp_path, mission_home):
    command = f"""touch new.txt .git/index.lock .git/HEAD.lock {tmp_path}/began
        {wait_for(tmp_path / "go")}; echo ok"""
    id = (await engine.create("root", "Do it", command=command)).id
    await until((tmp_path / "began").exists)
    locks = [f"refs/heads/mission/{id}.lock", f"refs/missions/{id}/nodes/{id}.lock"]
    repo.write({f".git/{lock}": "" for lock in locks})
    for lock in locks:
        os.utime(repo.path / ".git" / lock, (0, 0))
    (mission_home / "copies" / id / id / "index.lock").touch()
    (tmp_path / "go").touch()
    await engine.wait(id)

    assert "new.txt" in repo.files(f"mission/{id}")
    assert await setbacks(engine, id) == []


async def test_what_the_set_up_and_the_check_generate_is_not_committed(repo, engine):
    setup = "mkdir -p deps; touch deps/a .env; echo x >> shared.txt; echo x >> lib/code.txt"
    command = play(
        root=[f"echo key > .env; {split('a')}", "test -e a.txt; grep -q x shared.txt"],
        a="test -e deps/a; touch a.txt deps/own; echo new > lib/code.txt",
    )
    outcome = await finished(engine, command, setup=setup, check="test -e deps/a && touch out.xml")

    branch = f"mission/{outcome.id}"
    assert await setbacks(engine, outcome.id) == ["unconfirmed"]  # the root hears of its .env
    assert repo.files(branch) == START | {"a.txt", "deps/own"}
    assert [repo.read(branch, name) for name in ("shared.txt", "lib/code.txt")] == ["one", "new"]


async def test_what_the_set_up_made_stays_out_when_it_is_no_longer_ignored(repo, engine):
    setup = "mkdir deps.log docs; touch deps.log/a key.log docs/build.log"
    outcome = await finished(engine, "rm .gitignore; touch docs/own; echo ok", setup=setup)

    assert repo.files(f"mission/{outcome.id}") == {"shared.txt", "lib/code.txt", "docs/own"}


@pytest.mark.slow
async def test_a_silent_set_up_is_no_stall(repo, engine):
    outcome = await finished(engine, "echo ok", setup="sleep 2.5", stale_after=1.5)

    assert outcome.status == "done" and await setbacks(engine, outcome.id) == []


async def test_a_failed_set_up_is_a_failed_start_with_its_output(repo, engine, mission_home):
    passed = mission_home / "passed-the-trial"
    setup = f"mkdir {passed} 2>/dev/null || {{ touch half; echo no such package >&2; exit 7; }}"
    outcome = await finished(engine, "echo ok", setup=setup, max_failed_starts=2)

    reclaimed = await events(engine, outcome.id, "reclaimed")
    assert [event["cause"] for event in reclaimed] == ["spawn-failed"] * 2
    assert reclaimed[0]["evidence"]["output"] == "no such package"
    assert "status 7" in outcome.result and await events(engine, outcome.id, "work-saved") == []
    await until(lambda: not (mission_home / "copies" / outcome.id).exists())


async def test_isolation_that_can_not_be_had_is_refused(repo, engine, tmp_path):
    (repo.path / "build.log").mkdir()
    for directory in (tmp_path, repo.path / "build.log"):
        with pytest.raises(Refusal, match="git tracks nothing"):
            await engine.create("root", "Do it", command="true", directory=directory)
    repo.git("branch", "mission")
    with pytest.raises(Refusal, match="branch named `mission`"):
        await engine.create("root", "Do it", command="true")
