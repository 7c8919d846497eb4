"""Which open questions each caller has been shown, so that a plain "yes" grants nothing unseen."""

from collections.abc import Iterable

from mission_es.domain import events as e
from mission_es.domain.commands import Answer
from mission_es.domain.decide.owner import question_changed
from mission_es.domain.state import Node
from mission_es.domain.view_types import NodeView

MAX_REMEMBERED = 10_000


class ShownQuestions:
    """It is kept in memory only. What is forgotten costs one refusal, which shows the question."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[str | None, str], int] = {}
        """The number of the latest question that was shown, by viewer and node."""

    def add(self, viewer: str | None, node: str, number: int) -> None:
        if len(self._numbers) >= MAX_REMEMBERED:
            del self._numbers[next(iter(self._numbers))]
        self._numbers[viewer, node] = number

    def add_views(self, viewer: str | None, nodes: Iterable[NodeView]) -> None:
        for node in nodes:
            if asked := node["question"]:
                self.add(viewer, node["id"], asked["number"])

    def check(self, command: Answer, named: Node, answered: e.Answered) -> None:
        """Refuse a grant that names no question, if it may be a repeat of an earlier answer."""
        asker = named.mission.nodes[answered.node]
        had_others = bool(named.answers) if named.parents else named.mission.questions_asked > 1
        shown = self._numbers.get((command.owner, asker.id)) == asker.question_number
        if answered.granted and command.question is None and had_others and not shown:
            self.add(command.owner, asker.id, asker.question_number)
            raise question_changed("There is a new question, which you may not have seen", asker)
