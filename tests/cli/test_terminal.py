import os
import pty
import select

import pytest

from tests.support.cli import eventually

HOSTILE = r"printf 'a\033]0;title\007b\033[2Jc\302\233d'"


class Terminal:
    """A command on a pseudo-terminal."""

    def __init__(self, mission, *words):
        self._screen, line = pty.openpty()
        mission.environment |= {"TERM": "xterm", "COLUMNS": "160", "LINES": "40"}
        self.process = mission.start(*words, stdin=line, stdout=line, stderr=line)
        os.close(line)
        self.text = ""

    def shows(self, words):
        while select.select([self._screen], [], [], 0)[0]:
            try:
                self.text += os.read(self._screen, 65536).decode(errors="replace")
            except OSError:  # the command has ended
                break
        return words in self.text

    def type(self, line):
        os.write(self._screen, f"{line}\n".encode())


def test_run_shows_a_live_tree_with_why_each_node_waits(mission, workers):
    mission.environment["MISSION_CAPACITY"] = "1"
    terminal = Terminal(mission, "run", "root", "--worker", "workers:tree")
    eventually(lambda: terminal.shows("waits (capacity): it needs 1 of the cores"))
    assert "└─" in terminal.text
    (mission.directory / "go").touch()
    eventually(lambda: terminal.shows("a b slow1 slow2"))
    assert terminal.process.wait() == 0


def test_a_question_is_asked_and_answered_on_the_terminal(mission):
    script = "grep -o 'answered: .*' || mission task ask 'Which colour?' --assume red"
    terminal = Terminal(mission, "run", "Paint", "--command", script)
    eventually(lambda: terminal.shows("Your answer: "))
    terminal.type("blue")
    eventually(lambda: terminal.shows("answered: blue"))
    assert terminal.process.wait() == 0


@pytest.mark.parametrize("ending", ["", "; exit 1"])
@pytest.mark.slow_after_first
def test_a_worker_s_control_characters_never_reach_the_terminal(mission, ending):
    title = "x\x1b[2J"
    id = mission.json("run", title, "--command", HOSTILE + ending, status=None)["id"]
    for command in ("show", "result", "log", "transcript", "wait", "why", "list"):
        terminal = Terminal(mission, command, *([] if command == "list" else [id]))
        eventually(lambda: terminal.shows("") and terminal.process.poll() is not None)  # noqa: B023
        assert terminal.shows("[2J")
        assert not any(code in terminal.text for code in ("\x1b]", "\x1b[2J", "\x07", "\x9b")), (
            command
        )
