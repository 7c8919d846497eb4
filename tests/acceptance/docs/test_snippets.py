"""What the manual shows, run."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

import mission_es
from mission_es import Engine, cli
from mission_es.config import settings
from tests.acceptance.docs.manual import snippets
from tests.support import logs
from tests.testing.test_command import NIGHT, run_pytest

PYTHON = snippets("python")
TESTS = [snippet for snippet in PYTHON if "\ndef test_" in f"\n{snippet.code}"]
# From `mission` at the start of a command to the shell's next operator, or a comment.
COMMAND = re.compile(
    r"""(?:^(?:\$ )?|[|;&] +)(?:\w+=\S+ +)*mission +((?:"[^"]*"|'[^']*'|[^|;&<>#\n])+)""", re.M
)


def each(chosen):
    return pytest.mark.parametrize("code", [s.code for s in chosen], ids=[s.place for s in chosen])


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MISSION_MEMORY_FLOOR", "0")
    shutil.copy(NIGHT, "night.jsonl")


def run(code):
    """A snippet of one line may take the public names for granted."""
    Path("snippet.py").write_text(code, encoding="utf-8")
    given = {name: getattr(mission_es, name) for name in mission_es.__all__}
    return runpy.run_path("snippet.py", given if code.count("\n") == 1 else {}, "__main__")


@each([snippet for snippet in PYTHON if snippet not in TESTS])
def test_a_program_runs_and_its_assertions_hold(code):
    run(code)


def test_the_tests_pass(tmp_path):
    for number, snippet in enumerate(TESTS):
        Path(f"test_{number}.py").write_text(snippet.code, encoding="utf-8")
    assert f"\n{len(TESTS)} passed" in run_pytest(tmp_path).stdout


@each(snippets("toml"))
def test_toml_loads_as_settings(code):
    Path(settings.FILE).write_text(code, encoding="utf-8")
    assert settings.load().model_fields_set - {"home", "memory_floor"}


@each([snippet for snippet in snippets("sh", "console") if COMMAND.search(snippet.code)])
def test_a_command_line_parses(code):
    for line in COMMAND.findall(code.replace("\\\n", " ")):
        command, _ = cli.parse(shlex.split(line))
        assert callable(command)


async def test_the_worker_counts_letters():
    snippet = snippets("python", page="docs/workers.md")[0]
    async with Engine(worker=run(snippet.code)["work"]) as engine:
        mission = await engine.create("Count", "how many letters are in these words")
        assert (await mission.wait()).result == "29"


def test_the_what_if_prints_what_is_shown(capsys):
    [snippet] = snippets("console", page="docs/audit.md")
    line, _, output = snippet.code.partition("\n")
    command, arguments = cli.parse(shlex.split(line.removeprefix("$ mission ")))
    command(arguments)
    assert capsys.readouterr().out == output


def test_the_projection_runs_from_its_setting(mission):
    for language, file in (("python", "reports.py"), ("toml", "mission.toml")):
        [snippet] = snippets(language, page="docs/dashboards.md")
        Path(file).write_text(snippet.code, encoding="utf-8")
    mission("run", "Fail", "--command", "echo 'error: no disk'; exit 1", status=1)
    mission("stop")
    with logs.store_of(None, mission.home) as queries:
        errors = "SELECT error, count(*) FROM setbacks GROUP BY 1"
        assert logs.select(queries, errors) == [("error: no disk", 5)]
        logs.execute(queries, "DELETE FROM setbacks")
        assert "reports:Setbacks is rebuilt" in mission("db", "rebuild").stderr
        assert logs.select(queries, errors) == [("error: no disk", 5)]
