"""The table of the owner's commands is complete, and every interface follows it."""

import pytest

from mission_es import Engine, cli
from mission_es.domain import commands
from mission_es.domain import events as e
from mission_es.domain.commands import COMMANDS
from mission_es.domain.decide import owner
from mission_es.testing import Scenario, Script
from mission_es.testing.steps import work


def test_every_command_class_is_in_the_table():
    missing = {*commands.Command.__subclasses__(), *commands.BatchCommand.__subclasses__()} - {
        commands.BatchCommand,
        *COMMANDS.values(),
        commands.Orphan,
        commands.Attach,
    }
    assert not missing, "Add a line for each to CommandMethods in domain/commands.py."


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_a_decision_and_its_texts(name):
    kind = COMMANDS[name]
    assert kind in owner.DECISIONS, (
        f"Add a function under @decides(commands.{kind.__name__}) to domain/decide/owner.py."
    )
    assert kind.summary and kind.confirmation
    assert kind.recorded_as in {None, *(event.name for event in e.BY_TOPIC.values())}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_is_a_subcommand_and_a_method(name):
    required = ["1" for field in COMMANDS[name].own_fields() if field.required]
    _, arguments = cli.parse([name, "abc", *required])
    assert arguments.id == "abc"
    assert getattr(Engine, name).__doc__ == getattr(Scenario, name).__doc__
    assert getattr(Engine, name).__doc__ == COMMANDS[name].__doc__


def test_events_record_who_gave_the_command():
    with Scenario(Script(work())) as scenario:
        id = scenario.create(owner="alice")
        scenario.execute(commands.Pause(id, owner="alice"))
        scenario.resume(max_tokens="5")
        assert scenario.events(e.Paused)[0].by == "alice"
        resumed = scenario.events(e.Resumed)[0]
        assert (resumed.by, resumed.budget.max_tokens) == (commands.LOCAL_OWNER, 5)
