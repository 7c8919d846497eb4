"""The slider's stops, against the commits and decisions that the simulated engine really made."""

from itertools import count, pairwise

import pytest

from mission_es.domain.events import ENGINE, Record
from mission_es.engine.journal import Journal
from mission_es.queries.panel.history import settled_position
from mission_es.simulation.fuzz.faults import FAULTS
from mission_es.simulation.fuzz.run import simulate
from mission_es.simulation.store import MemoryStore

SEEDS = range(60)


@pytest.mark.parametrize(
    ("position", "back", "settled"),
    [(1, True, 2), (2, True, 2), (3, False, 3), (4, False, 7), (5, True, 2), (7, False, 7)],
)
def test_it_moves_to_either_end_of_a_commit(position, back, settled):
    times = {1: 10, 2: 10, 4: 20, 5: 20, 7: 20, 8: 21}
    records = [Record(position, "m", 0, at, None) for position, at in times.items()]
    assert settled_position(records, position, back) == settled


def split(run, group_of):
    """The positions at which the slider stops, though the mission's next event is of that group."""
    assert run.violation is None
    found = []
    for mission in {record.stream for record in run.records} - {ENGINE}:
        own = [record for record in run.records if record.stream == mission]
        positions = [record.position for record in own]
        stops = {settled_position(own, at, back) for at in positions for back in (False, True)}
        found += (a for a, b in pairwise(positions) if a in stops and group_of[a] == group_of[b])
    return found


def test_it_never_stops_inside_a_commit(monkeypatch):
    commit, commit_of = MemoryStore._commit, {}

    def note(store, records):
        commit_of.update((record.position, records[0].position) for record in records)
        commit(store, records)

    monkeypatch.setattr(MemoryStore, "_commit", note)
    # A store that lags gathers decisions of different moments, and the states between those held.
    faults = set(FAULTS) - {"slow_store", "lose_store", "lose_answer", "freeze", "sleep"}
    for seed in SEEDS:
        assert split(simulate(seed, faults), commit_of) == [], seed


def test_it_never_stops_inside_a_decision_whatever_the_store_and_the_clock_do(monkeypatch):
    record, decision_of = Journal.record, {}

    def note(journal, *arguments):
        first = journal.world.position + 1
        with monkeypatch.context() as patch:  # a real clock moves between any two readings
            patch.setattr(journal, "now", count(journal.now()).__next__)
            record(journal, *arguments)
        decision_of.update(dict.fromkeys(range(first, journal.world.position + 1), first))

    monkeypatch.setattr(Journal, "record", note)
    for seed in SEEDS:
        assert split(simulate(seed), decision_of) == [], seed
