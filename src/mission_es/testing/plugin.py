"""Fixtures for pytest. It loads this in every project, so the engine is imported only on use."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from mission_es.testing import Replay, Scenario

SHOWN_EVENTS = 40

_SCENARIOS = pytest.StashKey[list["Scenario"]]()


@pytest.fixture
def mission_scenario(request: pytest.FixtureRequest) -> Iterator[Callable[..., Scenario]]:
    """Makes a `Scenario`, which is closed after the test. If that fails, its log is shown."""
    from mission_es.testing import Scenario

    made = request.node.stash[_SCENARIOS] = list[Scenario]()

    def make(*arguments: Any, **options: Any) -> Scenario:
        made.append(Scenario(*arguments, **options))
        return made[-1]

    yield make
    for scenario in made:
        scenario.close()


@pytest.fixture
def mission_incident(request: pytest.FixtureRequest) -> Callable[[str | os.PathLike[str]], Replay]:
    """Loads an export as a `Replay`, by its path from the test's own folder."""
    from mission_es.testing import Replay

    return lambda path: Replay.load(request.path.parent / path)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, Any, None]:
    report = (yield).get_result()
    for scenario in item.stash.get(_SCENARIOS, []) if report.failed else []:
        lines = (
            f"#{record.position} +{(record.at - scenario.records[0].at) / 1000:g} s "
            f"{record.event.name} {record.event.model_dump_json(exclude_none=True):.200}"
            for record in scenario.records[-SHOWN_EVENTS:]
        )
        report.sections.append(("The scenario's log", "\n".join(lines)))
