"""No reader of the log can forget an event.

A reader skips an event that it doesn't know without a word. So for each event, each reader below
must either name it in its source, or have it in its `ignores`, which records that somebody
decided that the reader has no use for it.
"""

import ast
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

import mission_es
from mission_es.domain import events as e
from mission_es.domain.commands import COMMANDS

PACKAGE = Path(mission_es.__file__).parent
EVENTS = {kind.name: kind for kind in e.BY_TOPIC.values()}


@dataclass(frozen=True)
class Reader:
    sources: tuple[str, ...]
    """Glob patterns for its files."""
    how_to_add: str
    ignores: str = ""
    """The names of the events that it has no use for."""
    also_handles: tuple[str, ...] = ()
    """The names of events that it handles without naming their classes."""


ENDINGS = tuple(name for name, kind in EVENTS.items() if issubclass(kind, e.Ending))
DURING_A_ROUND = tuple(name for name, kind in EVENTS.items() if issubclass(kind, e.AttemptEvent))

READERS = {
    "the fold": Reader(
        ("domain/evolve/*.py", "domain/world.py"),
        "add a step under @on(...) in domain/evolve/, or for an event of the engine's own stream "
        "a case in domain/world.py",
    ),
    "why": Reader(
        ("audit/explain/*.py",),
        "if an owner who asks `mission why` should hear of it, add a case to the entries of "
        "`meanwhile` in audit/explain/node_timeline.py, or to an attempt's facts in attempts.py",
        ignores="""
            created result-read archived notified started noted progressed used
            erased released resized imported outage-reported
        """,
    ),
    "exports of other missions": Reader(
        ("audit/export/redaction.py",),
        "if it changes when nodes of OTHER missions may run, add it to the events that are kept "
        "for admission in audit/export/redaction.py (the engine's own stream is always kept whole)",
        ignores="""
            erasing erased
            corrected result-read archived deleted notified started corrections-read noted
            undelivered progressed used denied trial-ended work-saved engine-started
            engine-stopped connection-lost resized imported gap-observed gate-closed gate-opened
            narrowed provider-paused provider-recovered outage-reported landed pushed cleaned
        """,
        also_handles=ENDINGS,
    ),
    "what-if's recording": Reader(
        ("simulation/what_if/*.py",),
        "if an owner's command records it, set `recorded_as` on that command in "
        "domain/commands.py; if a worker or the machine causes it, have "
        "simulation/what_if/attempt_player.py or recording.py play it",
        ignores="""
            notified undelivered trial-ended connection-lost outage-reported
        """,
        also_handles=(*DURING_A_ROUND, *filter(None, (c.recorded_as for c in COMMANDS.values()))),
    ),
}


@cache
def names_in(patterns):
    """The attributes of the events module that these files use, and what they import from it."""
    found = set()
    for pattern in patterns:
        paths = list(PACKAGE.glob(pattern))
        assert paths, f"No file matches {pattern}; correct READERS in {__file__}."
        for node in (node for path in paths for node in ast.walk(ast.parse(path.read_text()))):
            if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "e":
                found.add(node.attr)
            elif isinstance(node, ast.ImportFrom) and node.module == e.__name__:
                found.update(alias.name for alias in node.names)
    return found


def forgotten(reader, events):
    accounted_for = {*reader.ignores.split(), *reader.also_handles}
    named = names_in(reader.sources)
    return [
        name
        for name, kind in events.items()
        if kind.__name__ not in named and name not in accounted_for
    ]


@pytest.mark.parametrize("name", READERS)
def test_a_reader_names_or_ignores_every_event(name):
    reader = READERS[name]
    missing = forgotten(reader, EVENTS)
    assert not missing, (
        f"The reader {name!r} does not know these events: {', '.join(missing)}. For each, "
        f"{reader.how_to_add}. If this reader has no use for it, add its name to the `ignores` of "
        f"READERS[{name!r}] in tests/domain/test_event_readers.py."
    )
    assert set(reader.ignores.split()) <= EVENTS.keys(), "`ignores` names an unknown event."


@pytest.mark.parametrize("name", READERS)
def test_a_new_event_is_noticed(name):
    class Unheard(e.Event):
        pass

    assert forgotten(READERS[name], {"unheard": Unheard}) == ["unheard"]
