"""Following a mission until it ends or needs its owner. The mission goes on if this exits."""

from __future__ import annotations

import select
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from mission_es.cli import DONE, FAILED, WAITING, report, terminal
from mission_es.cli.display import display
from mission_es.client.session import OwnerSession, mission_path
from mission_es.client.watching import EngineStoppedError, watch
from mission_es.domain.commands import Answer, Pause
from mission_es.domain.refusal import Refusal
from mission_es.http_client import NoAnswer

if TYPE_CHECKING:
    from mission_es.domain.view_types import MissionView, NodeView, QuestionView


def follow(session: OwnerSession, id: str, as_json: bool, opening: Iterable[str] = ()) -> int:
    """Ctrl-C pauses the mission, also while the `opening` lines are still being worked out."""
    follower = _Follower(session, id)
    try:
        for line in opening:
            terminal.print_err(line)
        with follower.display.active():
            follower.run()
    except KeyboardInterrupt:
        with suppress(Refusal):  # the mission may have just ended
            session.execute(Pause(follower.id))
        follower.merge(session.read("show", id=follower.id))
    except EngineStoppedError:
        terminal.print_err(f"The engine was stopped. To carry on: mission wait {follower.id}")
    return report_outcome(session, follower.full_view(), as_json)


def until_it_stops(session: OwnerSession, id: str) -> None:
    """Show its progress until it ends or needs its owner."""
    follower = _Follower(session, id)
    with follower.display.active():
        follower.run()


def with_pull_request(session: OwnerSession, mission: MissionView) -> MissionView:
    """A done mission's pull request is opened just after its end, so wait for the outcome."""
    while mission["status"] == "done" and mission["pull_request"] == {"url": None, "error": None}:
        if not session.remote and not session.running_engine():
            session.ensure_engine()
        time.sleep(0.1)
        mission = session.read("show", id=mission["id"])
    return mission


def report_outcome(session: OwnerSession, mission: MissionView, as_json: bool) -> int:
    id, ended = mission["id"], mission["status"] in ("done", "failed")
    if ended:
        mission = with_pull_request(session, mission)
        mission["result"] = outcome(session, id)["result"]
        for line in report.closing(session, mission):
            terminal.print_err(line)
    elif mission["pause_cause"] == "plan":
        for line in report.plan(session, mission):
            terminal.print_err(line)
    elif mission["paused"]:
        terminal.print_err(f"Mission {id} is paused. {mission['paused']}")
        terminal.print_err(f"To carry on: mission resume {id} --wait")
    for node in mission["nodes"]:
        if asked := node["question"]:
            terminal.print_err(_question(node["id"], asked))
            reply = "TEXT" if asked["assumption"] else "yes|no"
            terminal.print_err(
                f"To answer: mission answer {node['id']} {reply} --question {asked['number']}"
            )
    if as_json:
        terminal.print_json(mission)
    elif mission["status"] == "done":
        terminal.print_result(mission["result"] or "")
    elif ended:
        terminal.print_err(mission["result"] or "")
    return (DONE if mission["status"] == "done" else FAILED) if ended else WAITING


def outcome(session: OwnerSession, id: str) -> dict[str, str]:
    """A whole result. With an engine running, this marks it as read."""
    if engine := session.running_engine():
        with suppress(NoAnswer):
            return dict(engine.call("GET", mission_path(id, "/result")))
    node = session.read("node", id=id)
    if node["result"] is None:
        raise Refusal(
            "not-finished",
            f"{node['id']} has no result yet, and no engine is alive. "
            f"To carry on: mission wait {node['mission']}",
        )
    return {name: node[name] for name in ("id", "status", "result")}


def _question(id: str, asked: QuestionView) -> str:
    question, assumption = asked["question"], asked["assumption"]
    if assumption:
        return f"{id} asks: {question}\nWithout an answer it assumes: {assumption}"
    return f"{id} asks for permission to: {question}"


class _Follower:
    def __init__(self, session: OwnerSession, id: str) -> None:
        self.id, self.display = id, display()
        self.mission: MissionView
        """The latest answer. It is set by the first `merge`."""
        self._session = session
        self._nodes: dict[str, NodeView] = {}

    def full_view(self) -> MissionView:
        return {**self.mission, "nodes": list(self._nodes.values())}

    def merge(self, changes: MissionView) -> None:
        self.mission, self.id = changes, changes["id"]
        self._nodes |= {node["id"]: node for node in changes["nodes"]}

    def run(self) -> None:
        updates, last_trial = watch(self._session, self.id), None
        for changes in updates:
            self.merge(changes)
            self.display.show(changes, self._nodes)
            if changes["status"] in ("done", "failed") or changes["paused"]:
                return
            if (trial := changes["trial"]) and trial != last_trial and trial["outcome"] == "failed":
                last_trial = trial
                with self.display.suspended():
                    terminal.print_err(*report.trial(changes))
            if changes["questions"] and sys.stdin.isatty() and sys.stderr.isatty():
                self._ask(updates)
            elif self._is_stuck_on_owner(changes):
                return

    def _is_stuck_on_owner(self, changes: MissionView) -> bool:
        """Whether every unfinished node waits, directly or not, for the owner to act."""
        waits = [node["waiting_for"] or {} for node in changes["nodes"]]
        missing = next((each for each in waits if each.get("reason") == "worker"), None)
        if not (changes["questions"] or missing):
            return False
        active = (
            n for n in self._nodes.values() if n["status"] not in ("done", "failed", "blocked")
        )
        if any(
            (n["waiting_for"] or {}).get("reason") not in ("owner", "after", "worker")
            for n in active
        ):
            return False
        if missing:
            raise Refusal(
                "no-worker",
                f"Mission {self.id} needs a worker of the kind {missing['kind']}; run the program "
                "that created it.",
            )
        return True

    def _ask(self, updates: Iterator[MissionView]) -> None:
        id, asked = next((id, n["question"]) for id, n in self._nodes.items() if n["question"])
        with self.display.suspended():
            terminal.print_err(_question(id, asked))
            hint = "Your answer" if asked["assumption"] else "Allow it? (yes/no)"
            print(f"{hint}: ", end="", file=sys.stderr, flush=True)
            # The question may be answered elsewhere, or time out, while we wait.
            while not select.select([sys.stdin], [], [], 0.5)[0]:
                self.merge(next(updates))
                if self._nodes[id]["question"] != asked:
                    return terminal.print_err("")
            if not (line := sys.stdin.readline()):
                raise KeyboardInterrupt
            try:
                self._session.execute(Answer(id, line.strip(), asked["number"]))
            except Refusal as refusal:
                terminal.print_err(refusal.message)
        return None
