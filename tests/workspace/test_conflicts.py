"""Conflicts that leave no markers: the worker gets both sides, and must choose."""

import pytest

from tests.support.processes import until
from tests.support.watching import events
from tests.workspace.plays import finished, play, setbacks, split, touch, wait_for, wait_for_landing

# For each path: what the first child does to it, and what the second does.
CLASHES = {
    "image.png": ("printf 'first\\0' > image.png", "printf 'second\\0' > image.png"),
    "deps.lock": ("echo first >> deps.lock", "echo second >> deps.lock"),
    "ours.txt": ("echo first > ours.txt", "echo second > ours.txt"),
    "link": ("ln -s first link", "ln -s second link"),
    "kind": ("ln -s first kind", "echo second > kind"),
    "file": ("echo first > file", "mkdir file; echo second > file/inner"),
    "folder": ("mkdir folder; echo first > folder/inner", "echo second > folder"),
    "edited.txt": ("echo first > edited.txt", "rm edited.txt"),
    "deleted.txt": ("rm deleted.txt", "echo second > deleted.txt"),
    "new.png": ("printf 'first\\0' >> old.png", "mv old.png new.png; printf second >> new.png"),
    "assets/a.bin": ("printf first > assets/a.bin", "printf second > assets/a.bin"),
}
TAKE_YOURS = """for conflict in .mission-conflicts/*; do
    path=$(cat $conflict/path); rm -rf "$path"
    [ -e $conflict/yours-is-deleted ] || cp -a $conflict/yours "$path"
done"""


def race(tmp_path, first, second, *later_rounds):
    """`second` starts from the same commit as `first`, and ends once that has landed."""
    waits = f"{touch(tmp_path / 'began')}; {wait_for_landing('first')}"
    return play(
        root=[split("first", "second"), "true"],
        first=f"{wait_for(tmp_path / 'began')}; {first}",
        second=[f"{second}; {waits}", *later_rounds],
    )


@pytest.mark.slow_after_first
@pytest.mark.parametrize("winner", ["first", "second"])
async def test_silence_resolves_nothing_and_either_side_can_be_chosen(
    repo, lfs, engine, tmp_path, winner
):
    files = ("image.png", "deps.lock", "ours.txt", "edited.txt", "deleted.txt", "assets/a.bin")
    repo.commit(dict.fromkeys(files, "base\n") | {"old.png": "\0" + "the same line\n" * 99})
    repo.write({".git/info/attributes": "*.lock -merge\nours.txt merge=ours\n"})
    repo.git("config", "merge.ours.driver", "true")
    first, second = ("; ".join(steps) for steps in zip(*CLASHES.values(), strict=True))
    silent = f'echo "$prompt" > {tmp_path}/prompt; git add --all; git commit -qm All || true'
    choice = TAKE_YOURS if winner == "second" else "rm -r .mission-conflicts"

    outcome = await finished(engine, race(tmp_path, first, second, silent, choice))

    assert await setbacks(engine, outcome.id) == ["conflict", "conflict"]
    prompt = (tmp_path / "prompt").read_text()
    assert all(f"- {path}: .mission-conflicts/" in prompt for path in CLASHES), prompt
    repo.git("switch", "--quiet", f"mission/{outcome.id}")
    loser = {"first": "second", "second": "first"}[winner]
    for path in CLASHES:
        place = repo.path / path
        if path == {"first": "deleted.txt", "second": "edited.txt"}[winner]:
            assert not place.exists()
        else:
            inner = place / "inner" if place.is_dir() else place
            content = str(place.readlink()) if place.is_symlink() else inner.read_text()
            assert winner in content and loser not in content, path
    assert "mission-conflicts" not in repo.git("log", "--name-only")
    assert not [path for path in repo.files("HEAD") if "~" in path]


async def test_writing_the_path_anew_is_a_resolution(repo, engine, tmp_path):
    repo.commit({"deps.lock": "base\n", ".gitattributes": "*.lock -merge\n"})
    combine = "cat .mission-conflicts/1/theirs .mission-conflicts/1/yours > deps.lock"
    command = race(tmp_path, "echo a > deps.lock", "echo b > deps.lock", combine)

    outcome = await finished(engine, command)

    assert repo.read(f"mission/{outcome.id}", "deps.lock") == "a\nb"
    assert repo.files(f"mission/{outcome.id}") == repo.files("main")


async def test_both_sides_of_an_encrypted_file_are_given_decrypted(
    repo, git_crypt, engine, tmp_path
):
    repo.commit({"a.vault": "base\n"})
    combine = "cat .mission-conflicts/1/theirs .mission-conflicts/1/yours > a.vault"
    command = race(tmp_path, "echo a > a.vault", "echo b > a.vault", combine)

    outcome = await finished(engine, command)

    repo.git("switch", "--quiet", f"mission/{outcome.id}")
    assert (repo.path / "a.vault").read_text() == "a\nb\n"


async def test_an_open_choice_survives_later_merges_of_the_same_file(repo, engine):
    ask = "mission task ask Go? --assume yes"
    take_yours = "test $(ls .mission-conflicts | wc -l) = 1; cp .mission-conflicts/1/yours a.lock"
    repo.commit({"a.lock": "base\n" * 9, ".gitattributes": "*.lock -merge\n"})
    command = play(root=[f"echo mine >> a.lock; {ask}", ask, take_yours])
    mission = await engine.create("root", "Do it", command=command)
    for round, change in enumerate([("rm", "a.lock"), ("checkout", "main~1", "a.lock")], 1):
        await until(lambda round=round: has_ended(engine, mission.id, round))
        repo.git(*change)
        repo.git("commit", "--quiet", "--message=Meanwhile")
        repo.git("branch", "--force", f"mission/{mission.id}", "main")
        await engine.answer(mission.id, "yes")
    await mission.wait()

    assert repo.read(f"mission/{mission.id}", "a.lock").endswith("mine")


async def has_ended(engine, id, round):
    return len(await events(engine, id, "released")) == round


async def test_two_renames_of_one_file_are_a_conflict(repo, engine, tmp_path):
    choice = "test -e one.txt; rm -r .mission-conflicts"
    command = race(tmp_path, "mv shared.txt one.txt", "mv shared.txt two.txt", "true", choice)

    outcome = await finished(engine, command)

    assert await setbacks(engine, outcome.id) == ["conflict", "conflict"]
    assert repo.files(f"mission/{outcome.id}") == {".gitignore", "lib/code.txt", "one.txt"}
