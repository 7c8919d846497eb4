"""Following up, landing, pull requests and cleaning."""

import shlex

import pytest

from mission_es import Engine, Refusal
from tests.support.github import TOKEN, github


@pytest.fixture
async def engine(repo):
    async with Engine() as engine:
        yield engine


async def done(engine, command, title="Work", **options):
    options.setdefault("in_place", None if "start_from" in options else False)
    mission = await engine.create(
        title, title, command=command and f"{command}; echo ok", **options
    )
    assert (await mission.wait()).status == "done"
    return mission.id


async def count(engine, id, kind):
    return sum(event["type"] == kind for event in await engine.events(id))


@pytest.mark.parametrize("squash", [False, True])
async def test_it_lands_once_on_the_commit_that_was_checked(engine, repo, tmp_path, squash):
    id = await done(engine, "echo 2 > b", check=f"git rev-parse HEAD >> {tmp_path}/checked")
    repo.commit({"c": "3\n"})
    repo.write({"a": "not committed\n"})

    landing = await engine.land(id, squash=squash)

    head = repo.git("rev-parse", "HEAD")
    assert landing["commit"] == head == (tmp_path / "checked").read_text().split()[-1]
    assert len(repo.git("log", "-1", "--format=%P").split()) == (1 if squash else 2)
    assert (repo.path / "b").read_text() == "2\n" and repo.git("status", "--short") == "M a"
    repo.commit({"b": "edited since\n"})
    assert (await engine.land(id))["already"] and await count(engine, id, "landed") == 1
    assert f"landed on main as {head[:12]}" in (await engine.why(id))["summary"]


@pytest.mark.parametrize("ignored", [False, True])
async def test_a_file_in_the_way_refuses_it_and_nothing_changes(engine, repo, ignored):
    id = await done(engine, "echo 2 > b; echo 2 > a")
    repo.write({"b": "mine\n", ".git/info/exclude": "b\n" * ignored})
    before = repo.checkout()
    with pytest.raises(Refusal, match=r"\bb\b"):
        await engine.land(id)
    assert repo.checkout() == before


async def test_the_follow_up_that_a_conflict_names_mends_it(engine, repo):
    id = await done(engine, "echo theirs > a")
    repo.commit({"a": "ours\n"})
    before = repo.checkout()
    with pytest.raises(Refusal, match="conflicts with main in a") as refused:
        await engine.land(id)
    assert repo.checkout() == before
    _, _, goal, _, earlier = shlex.split(str(refused.value).partition("To mend it: ")[2])

    mend = f"{goal.split('`')[1]}; echo both > a; git commit -qam Merge"
    await engine.land(await done(engine, mend, goal, start_from=earlier))

    assert (repo.path / "a").read_text() == "both\n"
    assert [each["kept"] for each in await engine.clean()] == [None, None]


async def test_a_check_that_fails_only_after_the_merge_refuses_it(engine, repo):
    id = await done(engine, "touch b", check="if [ -e b -a -e c ]; then echo clash; exit 1; fi")
    repo.commit({"c": ""})
    before = repo.checkout()
    with pytest.raises(Refusal, match=rf"(?s)clash.*--from {id}"):
        await engine.land(id)
    assert repo.checkout() == before


async def test_a_follow_up_has_the_branch_settings_goal_and_result(engine, repo):
    first = await done(engine, "cat >> prompts", "Keep prompts", check="true", max_failures=2)
    second = await done(engine, None, "Again", start_from=first[:6], max_depth=3)

    prompts, created = repo.read(f"mission/{second}", "prompts"), (await engine.events(second))[0]
    assert prompts.count("You are the worker") == 2 and "> Keep prompts" in prompts
    assert "> ok" in prompts and (created["check"], created["follows"]) == ("true", first)
    assert (created["limits"]["max_failures"], created["limits"]["max_depth"]) == (2, 3)


async def test_a_mission_starts_from_a_git_ref(engine, repo):
    repo.git("tag", "old")
    repo.commit({"new": ""})
    assert repo.files(f"mission/{await done(engine, 'touch b', start_from='old')}") == {"a", "b"}
    for unknown in ("nothing", "--all", "deadbeef"):
        with pytest.raises(Refusal, match="neither a mission nor a git ref"):
            await done(engine, "true", start_from=unknown)


async def test_clean_removes_only_what_is_merged_and_says_why(engine, repo):
    landed, waiting = await done(engine, "touch b"), await done(engine, "touch c")
    stashed = await done(engine, "echo x > a; git stash -q")
    await engine.land(landed, squash=True)
    refs = repo.git("for-each-ref")
    assert await engine.clean(dry_run=True) and repo.git("for-each-ref") == refs

    kept = {each["id"]: each["kept"] for each in await engine.clean()}

    assert kept[landed] is None and "not merged" in kept[waiting] and "only at" in kept[stashed]
    assert landed not in repo.git("for-each-ref") and waiting in repo.git("for-each-ref")
    assert not list(engine.settings.home.glob(f"missions/{landed}*"))
    assert landed not in [each["id"] for each in await engine.clean()]
    assert "b" in repo.files(f"mission/{await done(engine, 'touch d', start_from=landed)}")


async def test_clean_keeps_no_mission_for_what_its_tests_built(engine, repo):
    repo.commit({".gitignore": "*.o\n*.d\n*.obj\n*.notes\n"})
    built = await done(engine, "cp /bin/sh suite; touch suite.o; echo 'suite.o: a.c' > suite.d")
    texts = {"plan.notes": "mine", "bugs.notes": "Generated by me", "chair.obj": "v 0 0 1"}
    wrote = {n: await done(engine, f"touch a.o; echo {text} > {n}") for n, text in texts.items()}

    kept = {each["id"]: each["kept"] for each in await engine.clean()}

    assert kept[built] is None and all(name in kept[id] for name, id in wrote.items())


@pytest.mark.slow_after_first
@pytest.mark.parametrize("by", ["land", "hand"])
async def test_work_that_was_squashed_with_its_follow_up_and_changed_since_is_merged(
    engine, repo, by
):
    first = await done(engine, "echo 1 > b; touch c")
    second = await done(engine, "echo 2 > b", start_from=first)
    other = await done(engine, "echo other > b")
    if by == "land":
        await engine.land(second, squash=True)
    else:
        repo.git("merge", "--squash", f"mission/{second}")
        repo.git("commit", "-m", "Squashed (#1)")
    repo.commit({"b": "3\n"})

    assert (await engine.land(second))["already"]
    assert [each["id"] for each in await engine.clean() if each["kept"]] == [other]


@pytest.mark.slow_after_first
@pytest.mark.parametrize("how", ["fast-forward", "merge", "squash"])
async def test_work_that_was_reverted_is_kept_followed_up_and_landed_again(engine, repo, how):
    id = await done(engine, "echo 2 > b")
    if how == "merge":
        repo.commit({"c": ""})
    await engine.land(id, squash=how == "squash")
    repo.git("revert", "--no-edit", *["-m1"] * (how == "merge"), "HEAD")

    assert "then undone" in (await engine.clean())[0]["kept"]
    mended = await done(engine, "echo 3 >> b", start_from=id)
    assert repo.read(f"mission/{mended}", "b").split() == ["2", "3"]
    assert not (await engine.land(id))["already"] and "b" in repo.files("main")
    assert (await engine.land(id))["already"]


@pytest.mark.slow_after_first
@pytest.mark.parametrize("by", ["land", "hand"])
@pytest.mark.parametrize("work", ["rm b", "mv b d; echo 2 > c"])
async def test_a_follow_up_lands_whole_after_its_mission_was_squashed(engine, repo, by, work):
    first = await done(engine, "echo 1 > b; echo 1 > c")
    second = await done(engine, work, start_from=first)
    if by == "land":
        await engine.land(first, squash=True)
    else:
        repo.git("merge", "--squash", f"mission/{first}")
        repo.git("commit", "-m", "Squashed (#1)")

    assert "not merged" in (await engine.clean(second))[0]["kept"]
    await engine.land(second)

    assert not repo.git("diff", "main", f"mission/{second}")


async def test_a_follow_up_of_a_cleaned_mission_has_its_work_on_any_branch(engine, repo):
    repo.git("branch", "other")
    id = await done(engine, "touch b")
    await engine.land(id)
    await engine.clean()
    repo.git("checkout", "other")
    assert "b" in repo.files(f"mission/{await done(engine, 'touch c', start_from=id)}")


async def test_it_lands_in_the_owners_work_tree_but_not_amid_a_revert(engine, repo, tmp_path):
    id = await done(engine, "touch b")
    repo.commit({"c": ""})
    repo.git("worktree", "add", "-b", "feature", tmp_path / "linked")
    repo.git("revert", "--no-commit", "HEAD")
    with pytest.raises(Refusal, match="`git revert` is in progress"):
        await engine.land(id, directory=str(tmp_path))

    assert (await engine.land(id, directory=str(tmp_path / "linked")))["branch"] == "feature"
    assert (tmp_path / "linked" / "b").exists() and "b" not in repo.files("main")


async def test_a_mission_whose_work_tree_was_removed_says_how_to_land_it(engine, repo, tmp_path):
    repo.git("worktree", "add", linked := tmp_path / "linked")
    id = await done(engine, "touch b", directory=linked, check="true")
    repo.git("worktree", "remove", linked)
    with pytest.raises(Refusal, match="is gone") as refused:
        await engine.land(id, directory=str(repo.path))
    repo.git(*shlex.split(str(refused.value).split("`")[1])[1:])
    assert (await engine.land(id, directory=str(repo.path)))["branch"] == "main"


@pytest.mark.slow
async def test_a_follow_up_of_a_merged_pull_request_gets_a_new_one(engine, repo, monkeypatch):
    with github(repo) as hub:
        for name, value in hub.environment.items():
            monkeypatch.setenv(name, value)
        first = await done(engine, "touch b")
        await engine.land(first, pull_request=True)
        repo.git("merge", "--squash", f"mission/{first}")
        repo.git("commit", "-m", "Squashed (#1)")
        second = await done(engine, "touch c", start_from=first)

        pushed = await engine.land(second, pull_request=True)

        assert pushed["branch"] == f"mission/{second}" and first not in hub.pulls[-1]["body"]
        assert repo.git("rev-parse", f"{pushed['commit']}^") == repo.git("rev-parse", "main")


async def test_a_follow_up_updates_the_same_draft_pull_request(engine, repo, monkeypatch):
    with github(repo) as hub:
        for name, value in hub.environment.items():
            monkeypatch.setenv(name, value)
        first = await done(engine, "touch b", "Tell @all", check="true")
        assert set(hub.branches()) == {"main"}
        url = (await engine.land(first, pull_request=True))["url"]
        second = await done(engine, "env > seen", "More", start_from=first, pull_request=True)
        assert (await engine.land(second, pull_request=True))["url"] == url

        [pull] = hub.pulls
        assert (pull["draft"], pull["baseRefName"], pull["title"]) == (True, "main", "Tell @all")
        assert hub.branches()[f"mission/{first}"] == repo.git("rev-parse", f"mission/{second}")
        for words in (f"Follow-up {second}", "```text\nTell @all\n```", "Before the work: passed"):
            assert words in pull["body"]
        assert "GH_TOKEN" not in repo.read(f"mission/{second}", "seen")
        assert TOKEN not in str(await engine.events(second))
        assert await count(engine, second, "pushed") == 1

        monkeypatch.setenv("GH_TOKEN", "wrong-and-long-enough")
        third = await done(engine, "touch c")
        with pytest.raises(Refusal, match="Bad credentials"):
            await engine.land(third, pull_request=True)
        assert len(hub.branches()) == 2


@pytest.mark.slow_after_first
@pytest.mark.parametrize("theirs", ["suggested", "c"])
async def test_a_follow_up_keeps_what_others_pushed_to_the_pull_request(
    engine, repo, monkeypatch, theirs
):
    with github(repo) as hub:
        for name, value in hub.environment.items():
            monkeypatch.setenv(name, value)
        first = await done(engine, "touch b")
        head = (await engine.land(first, pull_request=True))["branch"]
        repo.git("checkout", "--detach", head)
        repo.commit({theirs: "theirs\n"})
        repo.git("push", "origin", f"HEAD:{head}")
        repo.git("checkout", "main")
        repo.git("update-ref", "-d", f"refs/remotes/origin/{head}")
        last = await done(engine, 'echo "ours$GH_TOKEN" > c', start_from=first)
        last = await done(engine, 'printf "$GH_TOKEN" >> c', start_from=last)
        if theirs == "c":
            with pytest.raises(Refusal, match=f"conflicts with origin/{head} in c") as refused:
                await engine.land(last, pull_request=True)
            mend = f"{str(refused.value).split('`')[1]}; echo ours > c; git commit -qam Merge"
            last = await done(engine, mend, start_from=last)

        pushed = (await engine.land(last, pull_request=True))["commit"]

        assert (await engine.land(last, pull_request=True))["commit"] == pushed
        assert hub.branches()[head] == pushed and len(hub.pulls) == 1
        assert repo.files(pushed) == {"a", "b", "c", theirs}
        assert repo.read(pushed, "c").strip() == "ours"


async def test_a_follow_up_of_a_failed_mission_can_take_up_its_unaccepted_work(engine, repo):
    options = {"command": "echo half > b; exit 1", "in_place": False, "max_failures": 1}
    failed = await (await engine.create("Work", "Work", **options)).wait()
    take = "git diff HEAD...$(grep -oE '[0-9a-f]{40} for' | cut -c-40) | git apply"
    assert "half" in repo.read(f"mission/{await done(engine, take, start_from=failed.id)}", "b")


async def test_a_pull_request_that_could_never_be_opened_is_refused_at_the_start(engine):
    with pytest.raises(Refusal, match="no remote"):
        await done(engine, "touch b", pull_request=True)
