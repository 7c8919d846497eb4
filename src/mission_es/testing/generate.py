"""Generating a pytest file from an incident. It asserts what replaying the incident gives now."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mission_es.audit.export.incident import Incident, encoded
from mission_es.domain import events as e
from mission_es.domain.refusal import Refusal
from mission_es.simulation.host import DEFAULT_TIMEOUT, log_disabled
from mission_es.testing.replay import Replay
from mission_es.testing.script import Script

MAX_NODES = 10

_HEAD = '''"""Mission {mission}, from the export beside this file."""

from pathlib import Path

import pytest

from mission_es.testing import Replay


@pytest.fixture
def incident():
    return Replay.load(Path(__file__).with_suffix(".jsonl"))


def test_what_happened(incident):
    assert incident.node().status == {status!r}
{outcomes}
'''
_REPRODUCED = """

def test_the_engine_makes_the_same_decisions_again(incident):
    assert incident.what_if().unreproduced is None
"""
_CARRY_ON = """

async def worker(task):
    # Your own worker goes here. A plain `def` works too.
    return "done"


def test_a_worker_that_behaves_carries_on_from_before_the_trouble(incident):
    with incident.seek({position}).carry_on(worker) as scenario:
        scenario.settle()
        assert scenario.node().status == {status!r}
"""


def write_test(incident: Incident, path: Path) -> Path:
    """Write the test and a copy of the incident, whose path is returned. It never overwrites."""
    if path.suffix != ".py":
        raise Refusal("bad-input", f"{path} is no name for a test; try test_incident.py.")
    copy, content = path.with_suffix(".jsonl"), b"".join(encoded(incident))
    if path.exists() or (copy.exists() and copy.read_bytes() != content):
        taken = path if path.exists() else copy
        raise Refusal("already-exists", f"{taken} exists already; choose another name.")
    source = "".join(_source(incident))
    path.parent.mkdir(parents=True, exist_ok=True)
    copy.touch(0o600)
    copy.write_bytes(content)
    path.write_text(source, encoding="utf-8")
    return copy


def _source(incident: Incident) -> Iterator[str]:
    replay = Replay(incident)
    root = replay.node()
    nodes = sorted(root.mission.nodes.values(), key=lambda n: (n is not root, -len(n.attempts)))
    outcomes = (
        f"    assert incident.outcomes({node.id!r}) == {replay.outcomes(node.id)!r}"
        for node in nodes[:MAX_NODES]
    )
    yield _HEAD.format(mission=root.id, status=root.status, outcomes="\n".join(outcomes))
    with suppress(Refusal):  # an incident may be too long for a what-if run
        if replay.what_if().reproduced:
            yield _REPRODUCED
    position = _position_before_first_failure(incident.records)
    with log_disabled(), replay.seek(position).carry_on(Script()) as scenario:
        scenario.advance(DEFAULT_TIMEOUT, unless=lambda: scenario.runtime.idle)
        settled, status = scenario.runtime.idle, scenario.node().status
    if settled:  # otherwise it still waits for a provider
        yield _CARRY_ON.format(position=position, status=status)


def _position_before_first_failure(records: list[e.Record]) -> int:
    """The dispatch of the first attempt that went wrong, or else the creation."""
    dispatches: dict[str, int] = {}
    for record in records:
        event = record.event
        if isinstance(event, e.Dispatched):
            dispatches[event.node] = record.position
        elif isinstance(event, e.GaveUp) or (isinstance(event, e.Reclaimed) and event.counts):
            return dispatches[event.node]
    return records[0].position
