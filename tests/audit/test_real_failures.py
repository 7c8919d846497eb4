"""`why` must name the true cause of failures that real processes have."""

import asyncio
import shlex
import sys

import pytest

from mission_es import Engine
from mission_es.queries import audit
from tests.support.agents import FakeAgent

PYTHON = shlex.quote(sys.executable)
NOISE = "seq -f 'compiling module %g' 1500"
QUICKLY_STALE = {"stale_after": 1.5, "max_uncharged_rounds": 1}
FUNCTIONS = """
from mission_es import Child, GiveUp, Split

def crash(task):
    import no_such_dependency

def give_up(task):
    return GiveUp("the API key has expired")

def nothing(task):
    pass

def family(task):
    if task.children:
        return GiveUp("a part is missing")
    if task.depth == 1:
        return Split("parts", [Child("backend", "b"), Child("docs", "d")])
    if task.title == "backend":
        return Split("steps", [Child("build", "b"), Child("test", "t", after=["build"])])
    return {}["linker"] if task.title == "build" else "fine"
"""


def python(code):
    return f"exec {PYTHON} -c {shlex.quote(code)}"


CRASHES = {
    "import error": (python("import missing_module"), ["No module named 'missing_module'"]),
    "exit status": ("echo 'fatal: not a git repository' >&2; exit 128", ["128", "not a git"]),
    "compiler": ("echo 'main.c:3: error: expected ;'; exit 2", ["status 2", "expected ;"]),
    "segfault": (python("import ctypes; ctypes.string_at(0)"), ["SIGSEGV"]),
    "killed": (python("import os; os.kill(os.getpid(), 9)"), ["SIGKILL", "doesn't say who"]),
    "out of memory": (
        python("import resource as r; r.setrlimit(r.RLIMIT_AS, (2**29,) * 2); bytearray(2**31)"),
        ["out of memory", "MemoryError"],
    ),
    "missing program": ("no-such-program --help", ["no-such-program", "not found"]),
    "not executable": ("./functions.py", ["functions.py", "Permission denied"]),
    "disk full": (python("open('/dev/full', 'wb', 0).write(b'x')"), ["No space left"]),
}


@pytest.fixture
async def engine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "functions.py").write_text(FUNCTIONS)
    async with Engine(capacity=4, memory_floor=0, max_failures=1) as engine:
        yield engine


async def explained(engine, id, once=None):
    """The answer of `why` once the mission has ended or paused, or has an event of a type."""
    async with asyncio.timeout(60):
        while True:
            seen = engine.runtime.journal.committed
            shown, events = await engine.show(id), await engine.events(id)
            if (
                shown["status"] == "failed"
                or shown["paused"]
                or once in [x["type"] for x in events]
            ):
                return await engine.query(lambda queries: audit.why(queries, None, id))
            await engine.runtime.journal.wait_past(seen)


async def why_of(engine, once=None, **order):
    return await explained(engine, (await engine.create("Job", "Work", **order)).id, once)


def says(why, *phrases):
    assert [phrase for phrase in phrases if phrase not in why["summary"]] == [], why["summary"]
    return True


@pytest.mark.parametrize("noisy", [False, True], ids=["alone", "among 3,000 lines"])
@pytest.mark.parametrize("name", CRASHES)
async def test_a_crash_is_named_with_its_own_error(engine, name, noisy):
    command, phrases = CRASHES[name]
    if noisy and name in ("segfault", "killed"):
        command = f"{NOISE}; {NOISE} >&2; {command}"
    elif noisy:
        command = f"exec 2>&1; {NOISE}; ({command}); status=$?; {NOISE}; exit $status"
    why = await why_of(engine, command=command)
    assert says(why, *phrases, f"mission retry {why['id']}")
    assert [(a["outcome"], a["charged"]) for a in why["attempts"]] == [("vanished", ["failures"])]


async def test_a_command_that_says_nothing_is_not_taken_for_done(engine):
    assert says(await why_of(engine, command="true"), "printed nothing")


@pytest.mark.parametrize(("command", "words"), [("exit 3", "status 3"), ("kill $$", "by SIGTERM")])
async def test_the_exit_of_a_silent_command_is_said_once(engine, command, words):
    assert (await why_of(engine, command=command, max_failures=1))["summary"].count(words) == 1


async def test_silence_is_a_stall_with_the_last_output(engine):
    command = f"{NOISE}; {NOISE}; printf 'Password: '; sleep 600"
    why = await why_of(engine, command=command, **QUICKLY_STALE)
    assert says(why, "stalled", "no sign of life", "window is 1.5 s", "Password:")
    assert why["attempts"][0]["clocks"]["silent_ms"] > 1_500


async def test_retry_noise_is_a_hang_that_costs_no_failure(engine):
    command = "while :; do echo 'retrying: 529 overloaded' >&2; sleep 0.05; done"
    why = await why_of(engine, command=command, **QUICKLY_STALE)
    assert says(why, "hung", "no real output", "529 overloaded", "mission resume")
    assert "failures" not in why["attempts"][0]["charged"]


async def test_the_round_limit_is_told_from_other_hangs(engine):
    settings = engine.settings.changed({"round_limit": 1, "max_uncharged_rounds": 1})
    why = await why_of(engine, command="while :; do echo on; sleep 0.05; done", settings=settings)
    assert says(why, "hung", "past the round limit of 1 s")


@pytest.mark.parametrize(
    ("function", "outcome", "phrase"),
    [
        ("crash", "vanished", "No module named 'no_such_dependency'"),
        ("give_up", "gave-up", "the API key has expired"),
        ("nothing", "vanished", "None"),
    ],
)
async def test_a_functions_failure_is_named(engine, function, outcome, phrase):
    why = await why_of(engine, function=f"functions:{function}")
    assert says(why, phrase) and why["attempts"][0]["outcome"] == outcome


async def test_a_parent_and_a_follower_lead_down_to_the_first_cause(engine):
    why = await why_of(engine, function="functions:family")
    ids = {node["title"]: node["id"] for node in (await engine.show(why["id"]))["nodes"]}
    assert [step["id"] for step in why["trail"]] == [ids["Job"], ids["backend"], ids["build"]]
    assert says(why, "KeyError: 'linker'", f"mission retry {ids['build']}")
    assert says(await explained(engine, ids["test"]), "prerequisite", "KeyError: 'linker'")
    await engine.retry(ids["build"])


async def test_a_cancel_is_the_owners_doing(engine):
    running = await why_of(engine, "started", command="sleep 600")
    assert says(running, "attempt 1 has been running", "mission transcript")
    await engine.cancel(running["id"])
    why = await explained(engine, running["id"])
    assert (
        says(why, "was cancelled", "by the owner") and why["attempts"][0]["outcome"] == "cancelled"
    )


async def test_a_failed_check_shows_what_failed(engine):
    check = f"{NOISE}; echo 'FAILED test_login - assert 401 == 200'; {NOISE}; exit 1"
    assert says(await why_of(engine, command="echo done", check=check), "check", "401 == 200")


async def test_a_worker_that_cannot_start_is_not_a_crash(engine, tmp_path):
    (tmp_path / "gone").mkdir()
    blocker = await engine.create("Holder", "Work", command="sleep 600", weight=4)
    order = {"command": "true", "directory": "gone", "max_failed_starts": 1}
    mission = await engine.create("Job", "Work", **order)
    assert says(await explained(engine, mission.id, "created"), "cores", blocker.id)
    (tmp_path / "gone").rmdir()
    await engine.cancel(blocker.id)
    why = await explained(engine, mission.id)
    assert says(why, "could not be started", "gone")
    assert why["attempts"][0]["outcome"] == "spawn-failed"


async def test_a_deadline_names_the_flag_that_lifts_it(engine):
    why = await why_of(engine, command="sleep 600", deadline=0.3)
    assert says(why, "time limit") and why["command"].endswith("--deadline TIME")


async def test_a_limit_raised_during_the_pause_needs_no_flag(engine):
    id = (await why_of(engine, command="sleep 600", deadline=0.3))["id"]
    await engine.configure(id, settings={"deadline": "1h"})
    assert (await explained(engine, id))["command"] == f"mission resume {id}"


@pytest.fixture
def agent(tmp_path):
    fake = FakeAgent(tmp_path / "fake")
    fake.order = {"agent": "fake", "agents": {"fake": fake.profile()}}
    return fake


async def test_an_agents_denials_are_named(engine, agent):
    install = {"kind": "execute", "title": "npm install", "rawInput": {"command": "npm install"}}
    agent.on("", ("ask", {"toolCallId": "1", **install}), ("say", "All done!"))
    why = await why_of(engine, answer_within=0, sandbox=False, **agent.order)
    assert says(why, "denied", "npm install")
    assert why["attempts"][0]["denials"] == ["run `npm install`"]


async def test_a_spent_quota_is_the_providers_fault(engine, agent):
    agent.on("", ("fail", -32003, "Weekly limit reached", {}))
    why = await why_of(engine, "reclaimed", **agent.order)
    assert says(why, "is paused (quota) until", "Weekly limit reached", "costs it nothing")
    assert why["attempts"][0]["charged"] == []
