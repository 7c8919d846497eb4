"""An incident in a test: step through it, ask it questions, and carry on from any event.

```python
def test_the_night(mission_incident):
    night = mission_incident("night.jsonl")  # or Replay.load(path)

    night.rewind().step("reclaimed", attempt=3)  # or seek(position)
    assert night.outcomes() == ["hung"] * 3
    assert night.node().troubled

    with night.carry_on(lambda task: "mended") as scenario:
        assert scenario.wait().result == "mended"

    shorter = night.what_if(stale_after="10m")
    assert shorter.reproduced
    assert shorter.replayed.worker_ms < shorter.recorded.worker_ms / 2
```
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from mission_es.audit.export import replay
from mission_es.audit.export.incident import Incident
from mission_es.domain import events as e
from mission_es.domain import invariants
from mission_es.domain.decide import plan
from mission_es.domain.quantities import seconds
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import REVIEW
from mission_es.domain.values import EMBEDDED, WorkerSpec
from mission_es.domain.world import World
from mission_es.engine.claim import Claim
from mission_es.engine.worker import Worker
from mission_es.simulation.functions import Duration
from mission_es.simulation.host import DEFAULT_TIMEOUT
from mission_es.simulation.settings_override import SettingsOverride
from mission_es.simulation.store import MemoryStore
from mission_es.simulation.what_if import WhatIf, what_if
from mission_es.testing.inspection import Inspection
from mission_es.testing.real_run import RealRun, went_wrong
from mission_es.testing.scenario import Scenario
from mission_es.testing.script import Script
from mission_es.workers.function import Function


class Replay(Inspection):
    """A cursor in an incident's log, at first at its end. Queries answer as of the cursor."""

    mission: str

    def __init__(self, incident: Incident) -> None:
        self.mission, self._incident = incident.mission, incident
        self._log = list(incident.log())
        self._world, self._length = incident.world(), len(self._log)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """From a file that `mission export` wrote."""
        return cls(replay.load(path))

    @property
    def records(self) -> list[e.Record]:
        return self._log[: self._length]

    @property
    def world(self) -> World:
        return self._world

    @property
    def now(self) -> int:
        return self._world.at

    @property
    def position(self) -> int:
        return self._world.position

    def rewind(self) -> Self:
        """Go to the mission's creation."""
        return self.seek(self._incident.records[0].position)

    def seek(self, position: int) -> Self:
        """Go to just after the event at a position, as `mission log` and `why` cite them."""
        first, last = self._incident.records[0].position, self._incident.position
        if not first <= position <= last:
            raise Refusal("not-found", f"The incident runs from position {first} to {last}.")
        records = list(self._incident.log(position))
        self._world, self._length = World(records), len(records)
        return self

    def step(self, to: type[e.Event] | str | None = None, **fields: object) -> e.Record:
        """Go to just after the mission's next event, or the next of a kind with these fields."""
        for index in range(self._length, len(self._log)):
            record = self._log[index]
            event = record.event
            kind = isinstance(event, to) if isinstance(to, type) else to in (None, event.name)
            alike = all(getattr(event, name, None) == value for name, value in fields.items())
            if record.stream == self.mission and kind and alike:
                for passed in self._log[self._length : index + 1]:
                    self._world.apply(passed)
                self._length = index + 1
                return record
        raise Refusal("not-found", f"No such event comes after position {self.position}.")

    def what_if(self, **settings: object) -> WhatIf:
        """Play the whole incident to the engine. With no settings, under the recorded ones."""
        return what_if(self._incident, settings)

    def carry_on(
        self,
        worker: Function | Worker | None = None,
        *,
        workers: Mapping[str, Function | Worker] | None = None,
        **settings: Any,
    ) -> Scenario:
        """Run the mission on from here, alone, with `worker` in place of every recorded kind.

        Rounds that were running start again at no charge. No check is run: a proposed result
        counts, unless `workers` has one of the kind `review`.
        """
        changes, created = SettingsOverride(settings), self.world.missions[self.mission].created
        store = MemoryStore(_overridden(self._records_to_end_of_decision(), changes))
        store.add(e.ENGINE, e.EngineStopped(), self.now)
        specs = (created.worker, *(created.profiles or {}).values())
        substitute = Script() if worker is None else worker
        by_kind = {spec.kind: substitute for spec in specs} | {REVIEW: Script(_accept)}
        scenario = Scenario(
            substitute,
            workers={**by_kind, **(workers or {})},
            store=store,
            now=self.now,
            started=False,
        )
        scenario.mission = self.mission
        scenario.start(changes.capacity_config(self.world.engine.capacity_config))
        return scenario

    def assert_fixed(
        self,
        worker: Function | None = None,
        *,
        command: str | None = None,
        function: str | None = None,
        check: str | None = None,
        node_checks: Sequence[str] = (),
        setup: str | None = None,
        directory: str | os.PathLike[str] = ".",
        timeout: Duration = "2m",
        **settings: Any,
    ) -> None:
        """Run the mission on from here. It must end as done, with no attempt going wrong.

        The worker is a Python `worker`, a shell `command`, or a `function` as `module:name`. The
        first runs on virtual time. Processes, checks included, run in `directory` on a real engine
        with a store of its own, for `timeout` at most, after the command `setup`. A plan is
        approved, and no reviewer runs. The error says what `mission why` would.
        """
        __tracebackhide__ = True
        if [worker, command, function].count(None) != 2:
            raise Refusal("no-worker", "Give one of worker, command and function.")
        own = [r for r in self._records_to_end_of_decision() if r.stream == self.mission]

        def mishaps(records: Sequence[e.Record]) -> list[e.Event]:
            new = (r for r in records if r.stream == self.mission and r.version > len(own))
            return [record.event for record in new if went_wrong(record.event)]

        after: Inspection
        if worker and not (check or node_checks or setup):
            with self.carry_on(worker, **settings) as scenario:
                mission = scenario.world.missions[self.mission]
                while True:
                    scenario.advance(
                        DEFAULT_TIMEOUT, lambda: scenario.runtime.idle or mishaps(scenario.records)
                    )
                    if not mission.plan_waits:
                        break
                    scenario.approve(plan=plan.identity(mission))
            after = scenario
        else:
            kind = EMBEDDED if worker else "command" if command else "function"
            spec = WorkerSpec(
                kind=kind, target=command or function or "", checks=tuple(node_checks)
            )
            run = RealRun(spec, worker, check, setup, Path(directory), seconds(timeout), settings)
            after = Replay(run.run(list(_overridden(own, SettingsOverride(settings)))))
        if bad := mishaps(after.records):
            node = getattr(bad[0], "node", None)
            raise AssertionError(f"An attempt went wrong. {after.why(node)['summary']}")
        if after.node().status != "done":
            raise AssertionError(f"The mission did not get done. {after.why()['summary']}")

    def _records_to_end_of_decision(self) -> list[e.Record]:
        """The log up to here, and further if that is the middle of one decision's events."""
        kept = [r for r in self._log if r.stream in (self.mission, e.ENGINE)]
        length = sum(record.position <= self.position for record in kept)
        world = World(kept[:length])
        while length < len(kept) and any(invariants.of_mission(world.missions[self.mission])):
            world.apply(kept[length])
            length += 1
        return kept[:length]


def _overridden(records: Sequence[e.Record], changes: SettingsOverride) -> Iterator[e.Record]:
    for record in records:
        if isinstance(event := record.event, e.Created):
            event = changes.created(event)
        elif isinstance(event, e.Reconfigured):
            event = event.model_copy(update={"limits": changes.limits(event.limits)})
        yield replace(record, event=event)


async def _accept(claim: Claim) -> str | None:
    return claim.node.proposal
