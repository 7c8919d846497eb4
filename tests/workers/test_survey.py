import os
import subprocess
import sysconfig
from pathlib import Path

import pytest

from mission_es import Engine, GiveUp
from mission_es.examples import survey, tally

WORKER = "mission_es.examples.survey:work"


def totals(report):
    [line] = [line for line in report.splitlines() if line.startswith("total ")]
    return [int(figure.replace(",", "")) for figure in line.split()[1:]]


def independent_count(directory):
    ignored = " -o ".join(f"-name {name}" for name in survey.IGNORED)
    find = rf"find . \( {ignored} \) -prune -o -type f -print0"
    script = f"{find} | tr -cd '\\0' | wc -c; {find} | xargs -0 cat | wc -lc"
    output = subprocess.check_output(script, shell=True, cwd=directory, env={"LC_ALL": "C"})
    return [int(figure) for figure in output.split()]


def plant(directory, names):
    for number, name in enumerate(names):
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text("line\n" * (number % 7) + "end")


async def surveyed(directory, worker=survey.work, **settings):
    async with Engine(worker=worker, capacity=4) as engine:
        mission = await engine.create(f"Survey {directory}", "-", **settings)
        return await mission.wait(), (await engine.show(mission.id))["nodes"]


@pytest.fixture
def small_shares(monkeypatch):
    monkeypatch.setattr(survey, "FILES_FOR_ONE_NODE", 2)


@pytest.mark.slow_after_first
async def test_the_standard_library_adds_up_to_an_independent_count(database_url):
    library = sysconfig.get_path("stdlib")
    async with Engine(database_url, capacity=2) as engine:
        mission = await engine.create(f"Survey {library}", "-", function=WORKER)
        outcome = await mission.wait()
        assert (await engine.show(mission.id))["node_count"] > 1
    assert outcome.result.startswith(f"Survey of {library}\n")
    assert totals(outcome.result) == independent_count(library)


@pytest.mark.parametrize("limits", [{}, {"max_nodes": 5, "max_children": 2}, {"max_depth": 2}])
@pytest.mark.parametrize(
    "names",
    [
        [],
        [f"{n}.py" for n in range(500)],
        [f"{n}/a.{n}" for n in range(300)],
        ["d/" * depth + name for depth in range(60) for name in ("a.c", "z.h")],
        [f"only/one/way/{n}" for n in range(20)],
    ],
    ids=["empty", "flat", "wide", "deep", "narrow"],
)
async def test_any_shape_stays_within_the_limits(tmp_path, small_shares, names, limits):
    plant(tmp_path, names)
    outcome, nodes = await surveyed(tmp_path, **limits)
    assert totals(outcome.result) == independent_count(tmp_path)
    assert all(node["status"] == "done" and node["failures"] == 0 for node in nodes)


async def test_odd_names_count_once_and_links_and_pipes_never(tmp_path, small_shares):
    odd = ["a b", "a  b", "A B", "new\nline", "\x1b[2J", os.fsdecode(b"caf\xe9"), " ", "-rf"]
    plant(tmp_path, [f"{name}/{name}{n}.{name}" for name in odd for n in range(3)] + [".git/HEAD"])
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "broken").symlink_to("nowhere")
    os.mkfifo(tmp_path / "pipe")
    outcome, _ = await surveyed(tmp_path)
    assert totals(outcome.result) == independent_count(tmp_path)
    assert totals(outcome.result)[0] == 24 and "\x1b" not in outcome.result


async def test_a_file_that_cannot_be_read_is_named(tmp_path, monkeypatch):
    def locked(path, *arguments, **options):  # root reads a file whatever its mode
        if Path(path).name == "locked":
            raise PermissionError(13, "Permission denied")
        return open(path, *arguments, **options)

    monkeypatch.setattr(tally, "open", locked, raising=False)
    plant(tmp_path, ["locked", "open"])
    outcome, _ = await surveyed(tmp_path)
    assert outcome.result.startswith("INCOMPLETE") and totals(outcome.result)[0] == 1
    assert "locked: Permission denied" in outcome.result


async def test_a_failed_part_makes_the_whole_report_incomplete(tmp_path, small_shares):
    def work(task):
        return GiveUp("disk on fire") if task.depth == 3 else survey.work(task)

    plant(tmp_path, map(str, range(50)))
    outcome, _ = await surveyed(tmp_path, work)
    assert outcome.result.startswith("INCOMPLETE") and "disk on fire" in outcome.result


async def test_a_goal_that_names_no_directory_fails_at_once(tmp_path):
    outcome, [node] = await surveyed(tmp_path / "nowhere")
    assert (outcome.status, node["attempts"]) == ("failed", 1)
    assert "nowhere is not a directory" in outcome.result
