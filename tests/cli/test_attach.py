"""Taking over a node at a terminal."""

import os
import select
import termios
import time

import pytest

from tests.support.agents import Hang, Say, Shell, real_agents, submit
from tests.support.cli import eventually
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
            assert time.monotonic() < give_up_at, self.screen[-3000:]
            if select.select([self._primary], [], [], 0.1)[0]:
                self.screen += os.read(self._primary, 65_536).decode(errors="replace")

    def type(self, keys):
        os.write(self._primary, keys.encode())


@pytest.fixture
def repo(mission):
    repo = Repository(mission.directory / "shop")
    repo.commit({"a": ""})
    mission.directory = repo.path
    return repo


@pytest.mark.parametrize("ending", ["exit", "client killed", "engine killed"])
def test_the_owner_works_in_the_copy_and_the_mission_goes_on(mission, repo, ending):
    id = mission.detach(
        "Work", "--command", WORK, "--set", "in_place=false", "--set", "sandbox=true"
    )
    eventually(lambda: list(mission.home.glob("copies/**/theirs")))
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


@real_agents("opencode")
def test_the_conversation_goes_on_in_the_agents_own_interface(agent, mission, repo):
    agent.model.on("Your node: Work", Shell("echo Bookmark$((6*7))"), Hang())
    agent.model.on("Typed by hand", Say("Understood42"))
    agent.model.on("The owner has worked on this node", submit("done"))
    id = mission.detach("Work", "--agent", agent.name)
    agent.model.wait_for("Bookmark42")

    terminal = Terminal(mission, "attach", id)
    terminal.expect("Bookmark42")
    terminal.type("Typed by hand")
    terminal.expect("hand")
    terminal.type("\r")
    terminal.expect("Understood42")
    terminal.type("\x03")
    terminal.expect("The work is saved")

    agent.model.wait_for("The owner has worked on this node", timeout=25)
    assert mission.json("wait", id)["result"] == "done"
    assert "Typed by hand" in agent.model.heard("The owner has worked on this node")[0].text
