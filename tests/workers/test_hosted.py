import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from mission_es import Refusal
from mission_es.config.mission_environment import MissionEnvironment
from mission_es.task_client import TaskClient
from mission_es.workers.hosted import check_importable
from tests.support.watching import first_event, transcript_of


async def create(engine, source, **options):
    Path("job.py").write_text(textwrap.dedent(source))
    return await engine.create("title", "details", function="job:work", max_failures=1, **options)


async def test_a_function_has_a_process_and_its_prints_are_not_its_result(engine):
    source = """
        import os
        def work(task):
            print("thinking")
            task.progress()
            return f"{os.getpid()} {task.read(task.id)['description']}"
    """
    outcome = await (await create(engine, source)).wait()
    pid, description = outcome.result.split()
    assert int(pid) != os.getpid() and description == "details"
    entries = await transcript_of(engine, outcome.id)
    assert [entry["text"] for entry in entries if entry["kind"] == "stdout"] == ["thinking\n"]


async def test_the_directory_cannot_shadow_what_the_host_needs(engine):
    Path("json.py").write_text("raise SystemExit('shadowed')")
    assert (await (await create(engine, "def work(task): return 'ok'")).wait()).result == "ok"


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("def work(task): print('done')", "returned NoneType"),
        ("def work(task): print('done'); raise SystemExit(0)", "exited before it returned"),
        ("import no_such_library", "No module named 'no_such_library'"),
        ("def work(task:", "SyntaxError"),
        ("import ctypes\ndef work(task): ctypes.string_at(0)", "Segmentation fault"),
        ("def work(task): raise ValueError('first\\nsecond')", "ValueError: first"),
        (
            "import threading, time\n"
            "def work(task): threading.Thread(target=time.sleep, args=[600]).start(); 1 / 0",
            "ZeroDivisionError",
        ),
    ],
)
async def test_a_function_that_gives_no_answer_is_explained(engine, source, error):
    outcome = await (await create(engine, source)).wait()
    assert outcome.status == "failed" and error in outcome.result


async def test_a_program_that_a_function_waits_for_counts_as_work(engine):
    source = """
        import subprocess
        def work(task):
            subprocess.run("while :; do :; done", shell=True)
    """
    limited = engine.settings.changed({"stale_after": 1.5, "round_limit": 3})
    mission = await create(engine, source, settings=limited)
    assert (await first_event(engine, mission.id, "reclaimed"))["verdict"] == "round"


@pytest.mark.parametrize(
    ("target", "sentence"),
    [
        ("job", "should have the form MODULE:FUNCTION"),
        ("jbo.inner:work", "There is no module 'jbo.inner'"),
        ("job:wrok", "has no function 'wrok'"),
    ],
)
def test_a_missing_function_is_refused_in_a_sentence(tmp_path, target, sentence):
    (tmp_path / "job.py").write_text("def work(task): pass")
    check_importable("job:work", str(tmp_path), MissionEnvironment.of_this_process())
    with pytest.raises(Refusal, match=sentence):
        check_importable(target, str(tmp_path), MissionEnvironment.of_this_process())


def test_the_host_imports_nothing_heavy():
    script = "import sys, mission_es.workers.host; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"asyncio", "pydantic", "psutil", "sqlalchemy"} & set(modules)


def test_outside_a_worker_the_client_says_so():
    with pytest.raises(Refusal, match="Only a running worker has a task"):
        TaskClient.from_environment()
