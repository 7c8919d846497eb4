import asyncio
import os
import subprocess
import sys
from collections import Counter

import pytest

from mission_es.domain import events as e
from mission_es.domain import units
from mission_es.domain.refusal import Refusal
from mission_es.engine.journal import Journal
from mission_es.engine.notifier import Notifier
from mission_es.engine.observed_clock import ObservedClock
from mission_es.simulation.fuzz import simulate
from mission_es.simulation.fuzz.random_worker import RandomWorker
from mission_es.simulation.what_if.attempt_player import AttemptPlayer
from mission_es.testing import Replay
from mission_es.testing.__main__ import main

SEEDS = 300


@pytest.mark.timeout(400)
def test_no_seed_breaks_a_promise_and_together_they_reach_nearly_every_event():
    kinds, causes, missions, crossings = set(), set(), Counter(), set()
    for seed in range(SEEDS):
        run = simulate(seed)
        assert run.violation is None, f"seed {seed}"
        kinds |= {type(record.event) for record in run.records}
        causes |= {r.event.cause for r in run.records if isinstance(r.event, e.Reclaimed)}
        missions.update(run.missions)
        crossings |= {type(r.event) for r in run.records if getattr(r.event, "access", None)}
    assert min(missions[kind] for kind in ("isolated", "confined", "tried")) > SEEDS / 10
    assert crossings == {e.Asked, e.Denied}
    assert set(e.BY_TOPIC.values()) - kinds <= {
        e.Resized,
        e.ConnectionLost,
        e.Imported,
        e.Undelivered,
        e.Erasing,
        e.Erased,
    }
    assert causes == set(e.Cause.__args__)


def test_one_seed_gives_one_log_in_any_process():
    here = [f"{seed} {simulate(seed).digest}" for seed in range(12)]
    assert len({line.split()[1] for line in here}) == 12
    for hash_seed in ("1", "2"):
        there = subprocess.check_output(
            [sys.executable, "-m", "mission_es.testing", "--seeds", "12", "--digests"],
            env=os.environ | {"PYTHONHASHSEED": hash_seed},
            text=True,
        )
        assert there.splitlines()[:-1] == here


def effects_come_before_their_commit(patch):
    patch.setattr(Journal, "after_commit", lambda self, effect: self._loop.call_soon(effect))


def callers_are_answered_before_their_commit(patch):
    patch.setattr(Journal, "durable", lambda self: asyncio.sleep(0))


def a_failed_commit_is_taken_for_done(patch):
    async def append(self, batch):
        try:
            await self._store.append(batch)
        except Refusal as refusal:
            if refusal.code != "store-unavailable":
                raise

    patch.setattr(Journal, "_append", append)


def time_that_the_engine_missed_counts_against_workers(patch):
    patch.setattr(ObservedClock, "now", ObservedClock.loop_ms)


def workers_of_a_killed_engine_are_left_running(patch):
    patch.setattr(RandomWorker, "clear", lambda self, claims: asyncio.sleep(0))


def a_unit_overlaps_only_itself(patch):
    patch.setattr(units, "lineage", lambda unit: [unit])


def a_notice_is_tried_only_once(patch):
    tell = Notifier._call_listener
    patch.setattr(
        Notifier, "_call_listener", lambda self, to, notice, _: tell(self, to, notice, False)
    )


def a_stale_claim_is_taken_for_the_current_one(patch):
    patch.setattr(
        "mission_es.domain.decide.work.holds", lambda node, claim: node.status == "running"
    )


def a_silent_worker_is_never_judged(patch):
    patch.setattr("mission_es.domain.decide.liveness.enforce", lambda *given: [])


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    ("plant", "symptom"),
    [
        (effects_come_before_their_commit, "before its commit"),
        (callers_are_answered_before_their_commit, "acknowledged"),
        (a_failed_commit_is_taken_for_done, "taken over|acknowledged|before its commit|differs"),
        (time_that_the_engine_missed_counts_against_workers, "did nothing wrong"),
        (workers_of_a_killed_engine_are_left_running, "two live workers"),
        (a_unit_overlaps_only_itself, "share a unit"),
        (a_notice_is_tried_only_once, "nobody got it"),
        (a_stale_claim_is_taken_for_the_current_one, "stale claim|not the latest"),
        (a_silent_worker_is_never_judged, "does not end"),
    ],
)
def test_a_planted_bug_is_caught(monkeypatch, plant, symptom):
    plant(monkeypatch)
    violations = (simulate(seed).violation or "" for seed in range(SEEDS))
    assert any(words in violation for violation in violations for words in symptom.split("|"))


def test_a_failing_seed_is_saved_as_an_incident(monkeypatch, tmp_path, capsys):
    a_notice_is_tried_only_once(monkeypatch)
    seed = next(seed for seed in range(SEEDS) if simulate(seed).violation)
    assert main(["--first", str(seed), "--seeds", "1", "--save", str(tmp_path)]) == 1
    said = capsys.readouterr().out
    incident = Replay.load(tmp_path / f"seed-{seed}.jsonl")
    assert f"notice {incident.mission}-" in said
    assert any(told.notice in said for told in incident.events(e.Undelivered))


def test_a_mission_that_what_if_does_not_reproduce_fails_its_seed(monkeypatch, tmp_path, capsys):
    words = ["--seeds", "2", "--what-if", "--save", str(tmp_path)]
    assert main(words) == 0
    monkeypatch.setattr(AttemptPlayer, "act", lambda self, event: None)
    assert main(words) == 1 and "what-if decides otherwise" in capsys.readouterr().out
