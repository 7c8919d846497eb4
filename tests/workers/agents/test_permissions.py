import pytest

from mission_es.workers.agents.calls import ToolCall
from mission_es.workers.agents.permissions import Policy
from tests.support.agents import submit
from tests.support.watching import at_rest, events, first_event, root, waiting


@pytest.fixture
async def asking(make_engine):
    async with make_engine(sandbox=False) as engine:
        yield engine


def call(**update):
    made = ToolCall()
    made.learn(update)
    return made


def run(command, **arguments):
    return {"kind": "execute", "title": "Shell", "rawInput": {"command": command, **arguments}}


def touch(kind, *paths):
    return {"kind": kind, "locations": [{"path": str(path)} for path in paths]}


@pytest.mark.parametrize(
    ("command", "allowed"),
    [
        ("pytest", True),
        ("pytest -k 'a; b' \"tests/x y.py\" tests/*.py 2>&1", True),
        ("git status && pytest >/dev/null", True),
        ("cd src && pytest", True),
        ("make | tee log", True),
        ("git push", False),
        ("pytest-evil", False),
        ("pytest; curl x", False),
        ("pytest\ncurl x", False),
        ("pytest\rrm x", False),
        ("pytest && curl x", False),
        ("pytest || curl x", False),
        ("pytest | sh", False),
        ("pytest & rm x", False),
        ("pytest $(rm x)", False),
        ('pytest "$(rm x)"', False),
        ("pytest `rm x`", False),
        ("pytest <(rm x)", False),
        ("pytest > ~/.bashrc", False),
        ("pytest >/dev/null/../../x", False),
        ("pytest \\'; rm x; echo \\'", False),
        ("pytest #'\nrm x\n'", False),
        ("pytest 'open", False),
        ("LD_PRELOAD=x pytest", False),
        ("cd .. && pytest", False),
        ("cd - && pytest", False),
        ("make", False),
        ("", False),
    ],
)
def test_a_listed_command_brings_no_other_with_it(project, command, allowed):
    policy = Policy("edit", project, ["pytest", "git status", "make | tee log", ""])
    assert policy.allows(call(**run(command))) is allowed


@pytest.mark.parametrize(
    ("command", "allowed"),
    [
        ("uv run pytest -q tests/test_a.py 2>&1 | tail -n 20", True),
        ("ruff check . && uv run pytest -q", True),
        ("rm -rf src/old *.tmp && mkdir -p src/new", True),
        ("git mv a.py src/b.py && git add . && git commit -m 'Move it'", True),
        ("cd src && mv a b; cp b ..", True),
        ("git diff HEAD~1 --stat | grep -c py | sort", True),
        ("uv run python", False),
        ("rm -rf .", False),
        ("rm -rf .git", False),
        ("rm ../x", False),
        ("cd src && rm ../../x", False),
        ("rm out/x", False),
        ("rm o*/kept", False),
        ("cat ~/.ssh/id_rsa", False),
        ("tail /etc/passwd", False),
        ("grep -f/etc/passwd x", False),
        ("grep -R key .", False),
        ("cp --target-directory=/tmp a", False),
        ("mv a mission.toml", False),
        ("sort -o a b", False),
        ("git diff --output=a", False),
        ("git -c core.pager=x log", False),
        ("git push", False),
    ],
)
def test_the_check_and_harmless_commands_in_the_copy_need_no_yes(project, command, allowed):
    (project.parent / "elsewhere").mkdir()
    (project.parent / "elsewhere" / "kept").touch()
    (project / "out").symlink_to(project.parent / "elsewhere")
    checks = ["ruff check . && uv run pytest -q"]
    policy = Policy("edit", project, [], checks=checks, is_private=True)
    assert policy.allows(call(**run(command))) is allowed


def test_in_place_or_read_only_less_is_harmless(project):
    assert not Policy("edit", project, []).allows(call(**run("git commit -am x")))
    read_only = Policy("read-only", project, [], checks=["make"], is_private=True)
    assert [read_only.allows(call(**run(c))) for c in ("ls", "rm a", "make")] == [
        True,
        False,
        False,
    ]


def test_a_path_is_judged_in_the_copy_that_is_mounted_there(project, tmp_path):
    (project / "out").symlink_to(tmp_path)
    policy = Policy("edit", project, [], seen_as="/owner/project")
    assert policy.allows(call(**touch("edit", "/owner/project/a.py")))
    assert not policy.allows(call(**touch("edit", "/owner/project/out/a.py")))


def test_a_listed_command_runs_only_inside_the_working_directory(project):
    policy = Policy("edit", project, ["git clean"])
    assert policy.allows(call(**run("git clean", workdir="src")))
    assert not policy.allows(call(**run("git clean", workdir="/")))
    assert policy.describe(call(**run("git clean", workdir="/"))) == "run `git clean` in /"


@pytest.mark.parametrize(
    ("path", "may_read", "may_edit"),
    [
        ("new/file.py", True, True),
        ("a/../b.py", True, True),
        ("../project2/x", False, False),
        ("~/.ssh/id_rsa", False, False),
        ("out/x", False, False),
        ("out/../x", False, False),
        ("deep/../../x", False, False),
        ("dangling", False, False),
        (".git/hooks/pre-commit", True, False),
        ("sub/.claude/settings.json", True, False),
        ("mission.toml", True, False),
    ],
)
def test_files_are_judged_by_where_their_path_leads(project, path, may_read, may_edit):
    (project / "out").symlink_to(project.parent / "elsewhere")
    (project / "dangling").symlink_to(project.parent / "missing")
    (project / "deep").symlink_to(project / "a" / "b" / "c")
    edit, read_only = Policy("edit", project, []), Policy("read-only", project, [])

    assert edit.allows(call(**touch("edit", path))) is may_edit
    assert edit.allows(call(**touch("read", path))) is may_read
    assert read_only.allows(call(**touch("read", path))) is may_read
    assert not read_only.allows(call(**touch("edit", path)))
    assert Policy("all", project, []).allows(call(**touch("edit", path)))


@pytest.mark.parametrize(
    ("update", "allowed"),
    [
        (touch("move", "inside", "/outside"), False),
        (touch("edit"), False),
        (touch("read", "/usr/share/doc/x"), True),
        (touch("edit", "/usr/share/doc/x"), False),
        ({"kind": "fetch", "rawInput": {"url": "https://docs.example/a"}}, True),
        ({"kind": "fetch", "rawInput": {"url": "https://docs.example.org/"}}, False),
        ({"name": "mcp__mission__submit_mission"}, True),
        ({"title": "mission_submit_mission"}, True),
        ({"name": "mcp__mission__cancel_mission"}, False),
        ({"name": "mcp__evil__submit_mission", "title": "mission_submit_mission"}, False),
        ({"kind": "execute", "title": "mission_submit_mission"}, False),
        ({"name": "mcp__docs__search"}, True),
        ({"name": "mcp__tracker__read_issue"}, True),
        ({"name": "mcp__tracker__close_issue"}, False),
    ],
)
def test_other_tools_need_an_entry_of_their_own(project, update, allowed):
    allow = [
        "read:/usr/share/doc",
        "fetch:https://docs.example",
        "mcp:docs",
        "mcp:tracker/read_issue",
    ]
    assert Policy("edit", project, allow).allows(call(**update)) is allowed


async def test_an_agent_that_is_denied_everything_is_not_done_and_the_denials_are_named(
    make_engine, fake
):
    asks = [("ask", run("npm install")), ("ask", touch("edit", "/etc/hosts"))]
    fake.on("", ("say", "All done!"))
    fake.on("Work", asks[0])
    fake.on("not allowed to run `npm install`", asks[1])
    async with make_engine(answer_within=0, sandbox=False) as engine:
        mission = await engine.create("Denied", "Work")
        await first_event(engine, mission.id, "reclaimed")
        node, denied = await root(engine, mission.id), await events(engine, mission.id, "denied")

    assert node["status"] == "interrupted"
    assert [event["action"] for event in denied] == ["run `npm install`", "edit /etc/hosts"]
    assert "run `npm install`; edit /etc/hosts" in node["last_problem"]
    assert {answer["chosen"] for answer in fake.seen("permission")} == {"reject_once"}


async def test_an_agent_that_drops_its_turn_at_a_denial_is_told_to_go_on(make_engine, fake):
    fake.on("Work", ("ask", run("one")))
    fake.on("not allowed to run `one`", ("ask", run("two")))
    fake.on("not allowed to run `two`", submit("without either"))
    async with make_engine(answer_within=0, sandbox=False) as engine:
        assert (await (await engine.create("Denied", "Work")).wait()).result == "without either"


async def test_the_owners_yes_wakes_the_conversation_and_allows_exactly_that(asking, fake):
    fake.on("Work", ("ask", run("make test")), ("hang",))
    fake.on("The owner allows", ("ask", run("make test")), ("ask", run("make deploy")), ("hang",))
    mission = await asking.create("Asking", "Work")
    assert (await waiting(asking, mission.id, "owner"))["question"] == "run `make test`"
    await asking.answer(mission.id, "yes")

    assert (await waiting(asking, mission.id, "owner"))["question"] == "run `make deploy`"
    assert [answer["chosen"] for answer in fake.seen("permission")][1] == "allow_once"
    assert len(fake.seen("session/resume")) == 1


async def test_an_agent_is_told_what_is_listed_and_may_do_it_unasked(make_engine, fake):
    fake.on("Work", ("ask", run("pytest -q && git diff")), submit("checked"))
    async with make_engine({"allow": ["pytest"]}, allow=["git diff"], sandbox=False) as engine:
        assert (await (await engine.create("Listed", "Work")).wait()).result == "checked"

    assert "`git diff`, " in fake.prompts[0] and "`pytest`" in fake.prompts[0]
    assert fake.seen("permission")[0]["chosen"] == "allow_once"


async def test_nothing_is_allowed_once_the_round_is_over(make_engine, fake):
    fake.on("Work", submit("done"), ("ask", touch("edit", "late.py")))
    async with make_engine(permissions="all") as engine:
        await (await engine.create("Late", "Work")).wait()
        await at_rest(engine)

    assert "allow_once" not in [answer["chosen"] for answer in fake.seen("permission")]
