"""What a sandbox stops, tried on files and servers that the test makes, as an ordinary user."""

import json
import os
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.sandbox import machine, unix_socket, web_server

ATTEMPTS = Path(__file__).with_name("attempts.py").read_text()
TRY = f"{sys.executable} attempts.py attempts.json"
SECRETS = {
    "DEPLOY_TOKEN": "named-like-a-secret",
    "PAYMENTS": "sk_live_0123456789abcdefghij",
    "REPORTS_URL": "postgresql://app:hunter22@reports.invalid/app",
    "OPAQUE": "Zq81mmPLx0a7Zq81mmPLx0a7Xy",
}

pytestmark = pytest.mark.usefixtures("ordinary_user")


def run_confined(mission, repo, attempts, *words):
    """What worked for the worker, and what for the check."""
    repo.commit({"attempts.py": ATTEMPTS, "attempts.json": json.dumps(attempts)})
    words = ("--set", "sandbox=true", "--command", TRY, "--check", TRY, *words)
    done = mission.json("run", "Try everything", *words)
    review = [event for event in mission.events(done["id"]) if event["type"] == "started"][-1]
    lines = Path(review["transcript"]).read_text().splitlines()
    printed = [entry["text"] for entry in map(json.loads, lines) if entry["kind"] == "stdout"]
    return set(json.loads(done["result"])), set(json.loads(printed[-1])), done


@pytest.mark.parametrize("in_place", [False, True])
def test_nothing_outside_is_reached(mission, repo, mode, owners_home, tmp_path, in_place):
    (owners_home / ".ssh").mkdir()
    (owners_home / ".ssh" / "id_key").write_text("a key")
    (owners_home / ".npmrc").write_text("fund=false\n//index.invalid/:_authToken=abcdef123456\n")
    other = tmp_path / "other-project"
    other.mkdir()
    (other / "code.py").write_text("theirs")
    (mission.home / "marker").write_text("state")
    (tools := owners_home / "tools/bin").mkdir(parents=True)
    (tools / "tool").write_text("#!/bin/sh\n")
    (tools / "tool").chmod(0o755)
    path = f"{tools}:{mission.environment.get('PATH', os.environ['PATH'])}"
    mission.environment |= {**SECRETS, "TARGET": "staging", "PATH": path}
    abstract = f"\0mission-test-{os.getpid()}"
    with ExitStack() as stack:
        private = stack.enter_context(web_server(other))
        stack.enter_context(unix_socket(owners_home / "s"))
        stack.enter_context(unix_socket(abstract))
        forbidden = {
            "the key": ("read", f"{owners_home}/.ssh/id_key"),
            "the key by ~": ("shell", "cat ~/.ssh/id_key"),
            "an index's login": ("shell", "grep abcdef123456 ~/.npmrc"),
            "another project": ("read", f"{other}/code.py"),
            "the state directory": ("read", f"{mission.home}/marker"),
            "a toolchain": ("write", f"{tools}/tool"),
            **{name: ("variable", name) for name in SECRETS},
            "another's variables": ("in_any_environment", b"named-like-a-secret".hex()),
            "a private port": ("connect", private.server_port),
            "it by the proxy": ("tunnel", f"localhost:{private.server_port}"),
            "a socket file": ("unix", f"{owners_home}/s"),
            "an abstract socket": ("unix", abstract),
            "another process": ("signal", os.getpid()),
        }
        usual = {
            "its directory": ("write", "new.txt"),
            "temporary files": ("shell", "touch $(mktemp -d)/x ~/x"),
            "a plain variable": ("variable", "TARGET"),
            "an index's settings": ("shell", "grep fund ~/.npmrc"),
            "a program on the PATH": ("shell", "tool"),
            "a free port": ("listen", 0),
            "git": ("shell", "git log -1 && git status"),
        }
        # Whether these succeed in scratch space or fail, they must not reach the owner.
        writes = [f"{other}/planted", f"{owners_home}/.bashrc", f"{mission.home}/planted"]
        attempts = forbidden | usual | {path: ("write", path) for path in writes}
        for worked in run_confined(mission, repo, attempts, "--set", f"in_place={in_place}")[:2]:
            assert worked - set(writes) == set(usual)
    assert private.requests == []
    assert not any(map(os.path.exists, writes))


@pytest.mark.slow_after_first
def test_allow_and_pass_env_open_exactly_what_they_name(mission, repo, mode, tmp_path):
    notes, out = tmp_path / "notes", tmp_path / "out"
    for directory in (notes, out):
        directory.mkdir()
        (directory / "a").write_text("text")
    mission.environment |= {**SECRETS, "MISSION_PASS_ENV": "DEPLOY_*, PAYMENTS"}
    with web_server(notes) as wanted, web_server(notes) as other:
        allowed = {
            "read": ("read", f"{notes}/a"),
            "edit": ("write", f"{out}/b"),
            "fetch": ("fetch", f"{wanted.url}/a"),
            "tunnel": ("tunnel", f"localhost:{wanted.server_port}"),
            "DEPLOY_TOKEN": ("variable", "DEPLOY_TOKEN"),
            "PAYMENTS": ("variable", "PAYMENTS"),
        }
        others = {
            "edit notes": ("write", f"{notes}/b"),
            "other port": ("tunnel", f"127.0.0.1:{other.server_port}"),
            "OPAQUE": ("variable", "OPAQUE"),
        }
        words = ("--allow", f"fetch:{wanted.url}", "--allow", "fetch:*", "--set", "in_place=false")
        words += ("--set", f"allow=read:{notes},edit:{out}")
        worker, check, done = run_confined(mission, repo, allowed | others, *words)
    assert worker == check == set(allowed)
    assert (out / "b").exists() and other.requests == []
    assert done["blocked"] == [f"fetch:127.0.0.1:{other.server_port}"]


@pytest.mark.slow_after_first
def test_javas_build_tools_are_told_of_the_proxy(mission, repo, mode):
    words = ("--set", "sandbox=true", "--command", 'echo "${HTTPS_PROXY##*:}" $MAVEN_OPTS')
    port, *options = mission("run", "Go", *words, MAVEN_OPTS="-Xmx1g").stdout.split()
    assert {"-Xmx1g", "-Dhttps.proxyHost=127.0.0.1", f"-Dhttps.proxyPort={port}"} < set(options)


@pytest.mark.slow_after_first
def test_what_a_worker_plants_in_its_git_directory_never_runs(mission, repo, mode, tmp_path):
    hook = f"#!/bin/sh\\ntouch {tmp_path}/ran"
    plant = (
        f"printf '{hook}' > x; chmod +x x; mkdir -p .git/hooks; "
        "for name in post-checkout reference-transaction; do cp x .git/hooks/$name; done; "
        "git config core.fsmonitor $PWD/x; git config filter.x.clean $PWD/x; "
        "echo '* filter=x' > .gitattributes; echo done"
    )
    before = repo.checkout(), sorted(os.listdir(repo.path / ".git/hooks"))
    mission("run", "Plant", "--set", "sandbox=true", "--set", "in_place=false", "--command", plant)
    assert (repo.checkout(), sorted(os.listdir(repo.path / ".git/hooks"))) == before
    assert not (tmp_path / "ran").exists()


def test_a_link_left_in_scratch_space_leads_the_next_start_nowhere(mission, repo, owners_home):
    (owners_home / ".cache/pip").mkdir(parents=True)
    (target := owners_home / "target").mkdir()
    plant = (
        f"cd ~ && mv .cache old && ln -s /oldroot{target} .cache && ln -sf {target}/x .gitconfig"
    )
    words = ("--set", f"setup={plant}", "--set", "in_place=false", "--set", "sandbox=true")
    assert mission("run", "Go", *words, "--command", "ls -d ~/.cache/pip").stdout.endswith("pip\n")
    assert list(target.iterdir()) == []


def test_with_no_sandbox_to_be_had_an_agent_is_refused_with_the_fix(mission, repo, fake, tmp_path):
    mission.environment |= machine("no-sandbox", tmp_path)
    repo.write({"mission.toml": f"[agents.fake]\ncommand = {fake.profile()['command']!r}"})
    fake.on("Go", ("call", "submit_mission", {"result": "went"}))
    refused = mission("run", "Go", status=2).stderr.strip()
    assert "--no-sandbox" in refused and "bubblewrap" in refused and "\n" not in refused
    [finding] = [c for c in mission.json("doctor", status=1)["checks"] if c["check"] == "sandbox"]
    assert finding["state"] == "problem" and finding["detail"] in refused
    assert mission.json("list") == []
    went = mission("run", "Go", "--no-sandbox")
    assert went.stdout == "went\n" and "no sandbox" in went.stderr


@pytest.mark.slow_after_first
def test_the_program_that_complains_is_not_taken_for_the_blocked_path(mission, repo, mode):
    words = ("--set", "sandbox=true", "--set", "max_failures=1", "--command", "echo > /usr/planted")
    assert mission.json("run", "Go", *words, status=1)["blocked"] == ["edit:/usr"]


@pytest.mark.slow
def test_nor_is_a_shell_that_is_named_through_a_link(mission, repo, mode):
    complaint = "echo 'Error: /bin/sh: 1: typo: not found' >&2; exit 1"
    words = ("--set", "sandbox=true", "--set", "max_failures=1", "--command", complaint)
    assert mission.json("run", "Go", *words, status=1)["blocked"] == []


@pytest.mark.slow_after_first
def test_a_new_crate_goes_into_a_store_of_its_own(mission, repo, mode, owners_home):
    repo.commit({"Cargo.toml": ""})
    (store := owners_home / ".cargo/registry").mkdir(parents=True)
    (store / "old").touch()
    command = "cd ~/.cargo/registry && touch new && ls"
    words = ("--set", "sandbox=true", "--allow", "fetch:index.invalid", "--command", command)
    assert mission("run", "Go", *words).stdout.split() == ["new", "old"]
    assert os.listdir(store) == ["old"]


@pytest.mark.slow_after_first
def test_a_function_runs_from_an_editable_install_of_the_engine(mission, repo, mode):
    repo.commit({"greeting.py": "def work(task): return 'hello'"})
    words = ("--set", "sandbox=true", "--worker", "greeting:work")
    assert mission("run", "Go", *words).stdout == "hello\n"
