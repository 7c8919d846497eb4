"""Taking over a node at a terminal."""

import json
import os
import re
import select
import sys
import termios
import time
from pathlib import Path

import pytest

from tests.cli.test_mcp import owner
from tests.support.agents import FakeAgent, Hang, Say, real_agents, submit
from tests.support.agents.configuration import KEY
from tests.support.agents.dialects import Usage
from tests.support.cli import eventually
from tests.support.tools import TOOLS
from tests.workspace.repository import Repository

WORK = "if [ -e mine ]; then echo $(cat theirs mine); else echo half > theirs; sleep 600; fi"


class Terminal:
    def __init__(self, mission, *words):
        self._primary, secondary = os.openpty()
        termios.tcsetwinsize(secondary, (40, 120))
        mission.environment |= {"SHELL": "/bin/sh", "TERM": "xterm-256color"}
        self.process = mission.start(*words, stdin=secondary, stdout=secondary, stderr=secondary)
        self.screen = ""

    def expect(self, text, limit_s=45):
        give_up_at = time.monotonic() + limit_s
        while text not in self.screen:
            assert time.monotonic() < give_up_at, re.sub(
                r"(\x1b\[[\d;?]*\w|\s)+", " ", self.screen
            )[-2000:]
            self._read(0.1)

    def settle(self):
        """Until it has stopped drawing: an interface takes quick keys for pasted text."""
        give_up_at = time.monotonic() + 3
        while self._read(0.3) and time.monotonic() < give_up_at:
            pass

    def _read(self, limit_s):
        if ready := select.select([self._primary], [], [], limit_s)[0]:
            self.screen += os.read(self._primary, 65_536).decode(errors="replace")
        return ready

    def type(self, keys):
        os.write(self._primary, keys.encode())


@pytest.fixture
def repo(mission):
    repo = Repository(mission.directory / "shop")
    repo.commit({"a": ""})
    mission.directory = repo.path
    return repo


@pytest.mark.slow_after_first
@pytest.mark.parametrize("ending", ["exit", "client killed", "engine killed"])
def test_the_owner_works_in_the_copy_and_the_mission_goes_on(mission, repo, ending):
    id = mission.detach(
        "Work", "--command", WORK, "--set", "in_place=false", "--set", "sandbox=true"
    )
    eventually(lambda: list(mission.home.glob("copies/*/*/work/theirs")))
    assert "needs a terminal" in mission("attach", id, status=2).stderr
    terminal = Terminal(mission, "attach", id)
    terminal.expect(f"You have node {id}")
    terminal.type("echo whole > mine; echo $(cat theirs)-$(stty size)\n")
    terminal.expect("half-40 120")

    if ending == "exit":
        terminal.type("exit\n")
        terminal.expect("The work is saved")
    elif ending == "client killed":
        terminal.process.kill()
    else:
        mission.kill_engine()

    done = mission.json("wait", id)
    assert (done["result"], done["nodes"][0]["failures"]) == ("half whole", 0)
    assert repo.files(done["branch"]) == {"a", "theirs", "mine"} and not repo.git("status", "-s")
    if ending == "exit":
        assert "The owner attached" in mission("why", id).stdout
        mission("replay", "-", "--verify", input=mission("export", id).stdout)


@pytest.mark.slow
def test_the_owner_looks_into_a_paused_mission_which_stays_paused(mission, repo):
    id = mission.detach("Work", "--command", WORK, "--set", "in_place=false")
    eventually(lambda: list(mission.home.glob("copies/*/*/work/theirs")))
    mission("pause", id)
    terminal = Terminal(mission, "attach", id)
    terminal.expect("The mission stays paused")
    terminal.type("echo whole > mine; echo $(cat theirs)-seen\n")
    terminal.expect("half-seen")
    assert "is attached" in mission("configure", id, "--check", "true", status=2).stderr
    terminal.type("exit\n")
    terminal.expect("The work is saved. The mission is paused")

    assert mission("resume", id, "--wait").stdout == "half whole\n"
    mission("replay", "-", "--verify", input=mission("export", id).stdout)


def test_a_program_attaches_on_its_own_terminal(mission, repo):
    program = """
import asyncio, mission_es
async def main():
    async with mission_es.Engine() as engine:
        work = await engine.create("Work", "Work", command="cat mine || sleep 600", in_place=False)
        await engine.attach(work.id)
        print("Result:", (await work.wait()).result)
asyncio.run(main())
"""
    mission.wrapper = [sys.executable, "-c", program]
    terminal = Terminal(mission)
    terminal.expect("You have node")
    terminal.type("echo whole > mine; exit\n")
    terminal.expect("Result: whole")


@pytest.mark.slow
def test_an_interface_that_fails_gives_way_to_a_shell(mission, repo, tmp_path):
    fake = FakeAgent(tmp_path / "fake")
    fake.on("Your node: Work", ("be_steered",))
    (program := tmp_path / "bin/opencode").parent.mkdir()
    program.write_text("#!/bin/sh\necho No such conversation; exit 3\n")
    program.chmod(0o755)
    mission.environment["PATH"] = f"{program.parent}{os.pathsep}{os.environ['PATH']}"
    profile = (f"{k} = {json.dumps(v)}\n" for k, v in fake.profile(preset="opencode").items())
    repo.commit({"mission.toml": "[agents.fake]\n" + "".join(profile)})
    id = mission.detach("Work", "--agent", "fake")
    eventually(lambda: fake.prompts)
    terminal = Terminal(mission, "attach", id)
    terminal.expect("`opencode` exited with 3, so here is a shell")
    terminal.type("echo $((6*7))x\n")
    terminal.expect("42x")


async def test_a_model_reads_the_conversation_and_gets_the_command(mission, repo):
    id = mission.detach("Work", "--command", "echo So far; sleep 600")
    eventually(lambda: "So far" in mission("transcript", id).stdout)
    async with owner(mission) as call:
        said = await call("attach_mission", id=id)
    assert f"mission attach {id}" in said and re.search(r"\n> \w+: So far", said)


@real_agents(slow=["opencode"])
def test_the_conversation_goes_on_in_the_agents_own_interface_and_is_counted(agent, mission, repo):
    prepare_interface(agent.name, repo.path)
    usage = agent.model.usage = Usage(cached=600, thought=30)
    agent.model.on("Your node: Work", Say("Bookmark42"), Hang())
    agent.model.on("Typed by hand", Say("Understood42"))
    agent.model.on("The owner has worked on this node", submit("done"))
    id = mission.detach("Work", "--agent", agent.name)
    agent.model.wait_for("Bookmark42")

    terminal = Terminal(mission, "attach", id)
    terminal.expect("Bookmark42")
    terminal.settle()
    terminal.type("Typed by hand")
    terminal.expect("hand")
    terminal.settle()
    terminal.type("\r")
    terminal.expect("Understood42")
    [used] = eventually(
        lambda: [e for e in mission.events(id) if (e["type"], e.get("attempt")) == ("used", 2)]
    )
    assert (used["input_tokens"], used["output_tokens"]) == (usage.input, usage.output)
    while terminal.process.poll() is None:  # some ask for a second one
        terminal.type("\x03")
        terminal.settle()
    terminal.expect("The work is saved")

    done = mission.json("wait", id)
    assert done["result"] == "done"
    assert "Typed by hand" in agent.model.heard("The owner has worked on this node")[0].text
    answered = len(agent.model.requests) - 1
    assert done["tokens"] == answered * usage.total
    assert done["cost"] == (used.get("cost") and pytest.approx(answered * used["cost"]))


def prepare_interface(agent, project):
    """As for somebody who has used the agent in this project before."""
    home = Path.home()
    if agent == "claude":
        [program] = TOOLS.glob("agents/claude-*/node_modules/@anthropic-ai/*-sdk-*/claude")
        os.environ["PATH"] += f"{os.pathsep}{program.parent}"
        state = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [KEY[-20:]]},
            "projects": {str(project): {"hasTrustDialogAccepted": True}},
        }
        (home / ".claude.json").write_text(json.dumps(state))
    elif agent == "codex":
        with (home / ".codex/config.toml").open("a") as config:
            config.write(f'[projects."{project}"]\ntrust_level = "trusted"\n')
