"""Which questions and plans each caller has been shown, so that "yes" grants nothing unseen."""

from mission_es.domain import events as e
from mission_es.domain.commands import Answer, Approve
from mission_es.domain.decide import plan
from mission_es.domain.decide.owner import question_changed
from mission_es.domain.state import Mission, Node
from mission_es.domain.view_types import MissionView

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

    def add_view(self, viewer: str | None, mission: MissionView) -> None:
        for node in mission["nodes"]:
            if asked := node["question"]:
                self.add(viewer, node["id"], asked["number"])
            elif node["id"] == mission["plan"]:
                self.add(viewer, node["id"], 0)

    def check_approval(self, command: Approve, mission: Mission) -> None:
        """Refuse an approval that names no plan, if it may be meant for one that was replaced."""
        back = plan.sent_back(mission)
        by_another = back and (back.by, back.via) != (command.by, command.via)
        shown = (command.owner, plan.identity(mission)) in self._numbers
        if command.plan is None and by_another and not shown:
            raise plan.changed("There is a new plan, which you may not have seen", mission)

    def check(self, command: Answer, named: Node, answered: e.Answered) -> None:
        """Refuse a grant that names no question, if it may be a repeat of an earlier answer."""
        asker = named.mission.nodes[answered.node]
        had_others = bool(named.answers) if named.parents else named.mission.questions_asked > 1
        shown = self._numbers.get((command.owner, asker.id)) == asker.question_number
        if answered.granted and command.question is None and had_others and not shown:
            self.add(command.owner, asker.id, asker.question_number)
            raise question_changed("There is a new question, which you may not have seen", asker)
