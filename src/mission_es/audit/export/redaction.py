"""Replacing free text in events, so that they fold to the same shape and give nothing away.

Every string is replaced unless its field is known to be structure, so a new field starts out safe.
"""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import count
from typing import Any, Literal, TypeVar, cast, get_args, get_origin

from mission_es.domain import events as e
from mission_es.domain import units
from mission_es.domain.prompts import continuation
from mission_es.domain.state import Node
from mission_es.domain.values import Baseline, NewNode, Outage, Value, WorkerSpec, Workspace
from mission_es.domain.visibility import may_see

V = TypeVar("V", bound=Value)

LIMITS = (
    "A redacted export has placeholders for its titles, results, commands and paths. It can test "
    "the engine's decisions, but no check, and no worker whose fault depends on those texts."
)

IDS = {
    "id",
    "node",
    "child",
    "children",
    "after",
    "reused",
    "reopened",
    "prerequisite",
    "parent",
    "follows",
    "batch",
}
STRUCTURE = IDS | {"notice", "kind", "kinds", "waited", "signal", "release"}
PATHS = {"unit", "directory", "repository"}

_ADMISSION = (
    *(e.Created, e.Detached, e.Retried, e.Paused, e.Resumed, e.Answered, e.Reserved),
    *(e.Dispatched, e.Measured, e.Ending, e.Failed, e.Abandoned, e.Released),
    *(e.Reconfigured, e.PlanApproved, e.Attached),
    e.WorkSaved,  # a node with unmerged work keeps its unit while it waits
    e.Progressed,  # it ends a row of hangs
)
_AFTER_REVIEW = (e.Corrected, e.BaselineRecorded, e.CorrectionsRead)
"""They say whether a root has an unread correction, for which it runs again after its review."""
_NOT_FOR_ADMISSION = {
    *("budget", "guidance", "profiles", "request_key", "request_digest", "context", "setup"),
    *("model", "permissions", "waited", "conversation", "clocks", "evidence"),
    *("left", "check_changes", "follows", "pull_request", "pid", "transcript", "machine"),
}


class Redactor:
    """Equal texts get equal placeholders, and paths keep their overlaps."""

    prefix = "redacted"

    def __init__(self, paths: Collection[str] = (), providers: Collection[str] = ()) -> None:
        """The given paths, the directories above them and the given providers stay as they are."""
        self._paths = {"/": "/"} | {above: above for p in paths for above in units.lineage(p)}
        self._providers = providers
        self._texts: dict[tuple[bool, str], str] = {}
        self._taken = {*map(posixpath.basename, self._paths), *providers}
        self._numbers = count(1)
        self._nodes: dict[str, NewNode] = {}
        self._in_context = False

    def redact_mission(self, records: Iterable[e.Record]) -> Iterator[e.Record]:
        for record in records:
            self._in_context = False
            event = self._value(record.event)
            yield e.Record(record.position, record.stream, record.version, record.at, event)

    def redact_context(self, records: Iterable[e.Record]) -> Iterator[e.Record]:
        """The engine's events, and those of other missions that admission looks at."""
        versions: Counter[str] = Counter()
        failed_to_start: set[str] = set()
        reviewed: set[str] = set()
        for record in records:
            stream, event, self._in_context = record.stream, record.event, True
            if isinstance(event, e.Reclaimed) and event.cause == "spawn-failed":
                failed_to_start.add(event.node)
            ends_a_row = isinstance(event, e.Started) and event.node in failed_to_start
            if isinstance(event, e.Created) and event.reviewer:
                reviewed.add(event.root.id)
            may_rerun = isinstance(event, _AFTER_REVIEW) and event.node in reviewed
            if stream == e.ENGINE or ends_a_row or may_rerun or isinstance(event, _ADMISSION):
                versions[stream] += 1
                version = record.version if stream == e.ENGINE else versions[stream]
                yield e.Record(record.position, stream, version, record.at, self._value(event))

    def _value(self, value: V) -> V:
        if isinstance(value, Outage) and value.provider in self._providers:
            return value  # kept, since the readable mission's waiting reason quotes it
        literals = _literals(type(value))
        changes = {
            name: new
            for name, old in vars(value).items()
            if old is not None and name not in literals
            if (new := self._field(name, old)) is not old
        }
        value = value.model_copy(update=changes) if changes else value
        if isinstance(value, NewNode):
            self._nodes[value.id] = value
        elif isinstance(value, e.BaselineRecorded) and value.node in self._nodes:
            # The fingerprint hashes the node's texts. The original would confirm a guess at them,
            # and would make a replay think that they had changed.
            fingerprint = continuation.fingerprint(cast(Node, self._nodes[value.node]))
            shown: Baseline = value.baseline.model_copy(update={"fingerprint": fingerprint})
            return value.model_copy(update={"baseline": shown})
        return value

    def _field(self, name: str, old: Any) -> Any:
        """The redacted value of a field. It recurses only as deep as the events' types nest."""
        if self._in_context and name in _NOT_FOR_ADMISSION:
            return None
        if isinstance(old, int | float):  # first, since isinstance is slow for a pydantic model
            return old
        if isinstance(old, Value):
            return self._value(old)
        if isinstance(old, tuple):
            return tuple(self._field(name, item) for item in old)
        if isinstance(old, dict):
            return {self._field(name, key): self._field(name, item) for key, item in old.items()}
        if not isinstance(old, str) or not old or name in STRUCTURE:
            return old
        if name in PATHS:
            return self._path(old)
        if name == "provider":
            return old if old in self._providers else self._text(old, False)
        return self._text(old, self._in_context)

    def _text(self, text: str, in_context: bool) -> str:
        if (in_context, text) not in self._texts:
            self._texts[in_context, text] = self._placeholder()
        return self._texts[in_context, text]

    def _path(self, path: str) -> str:
        new = "/"
        for step in reversed(units.lineage(path)):
            if step not in self._paths:
                self._paths[step] = posixpath.join(new, self._placeholder())
            new = self._paths[step]
        return new

    def _placeholder(self) -> str:
        names = (f"{self.prefix}-{number}" for number in self._numbers)
        return next(name for name in names if name not in self._taken)


class _Erasure(Redactor):
    """Keeps who owned and steered the mission, and the agents by which its cost is summed."""

    prefix = "erased"

    def _value(self, value: V) -> V:
        new = super()._value(value)
        if isinstance(value, WorkerSpec) and value.kind == "agent":
            return new.model_copy(update={"target": value.target, "model": value.model})
        return new

    def _field(self, name: str, old: Any) -> Any:
        return old if name in ("owner", "by", "provider") else super()._field(name, old)


def erased(records: Iterable[e.Record]) -> Iterator[e.Record]:
    """A mission's stream as `mission erase` leaves it."""
    return _Erasure().redact_mission(records)


def outages_met(mission: Iterable[e.Record], engine: Iterable[e.Record]) -> set[Outage]:
    """The outages whose `detail` is an error that one of this mission's agents was given."""
    # A provider's pause is recorded just before the end of the round that met the outage.
    positions = {
        r.position - 1 for r in mission if isinstance(r.event, e.Reclaimed) and r.event.outage
    }
    paused = (record.event for record in engine if record.position in positions)
    return {event.outage for event in paused if isinstance(event, e.ProviderPaused)}


def erased_outage(outage: Outage, met: Collection[Outage]) -> Outage:
    return outage.model_copy(update={"detail": ""}) if outage in met else outage


def erased_outages(met: Collection[Outage], engine: Iterable[e.Record]) -> Iterator[e.Record]:
    """The engine's stream as `mission erase` leaves it. Each start restates the open outages."""
    for record in engine:
        changes: dict[str, object] = {}
        if isinstance(event := record.event, e.ProviderPaused):
            changes["outage"] = erased_outage(event.outage, met)
        elif isinstance(event, e.EngineStarted):
            changes["outages"] = tuple(erased_outage(each, met) for each in event.outages)
        yield replace(record, event=event.model_copy(update=changes))


def context_redactor(records: Iterable[e.Record]) -> Redactor:
    """A redactor for the other missions in the export of one that is not redacted.

    It keeps that mission's paths and providers, so that shared units and outages still match.
    """
    paths: set[str] = set()
    providers: set[str] = set()
    for record in records:
        if isinstance(record.event, e.Created | e.Decomposed | e.Reconfigured | e.ReviewRequested):
            for value in nested_values(record.event):
                if isinstance(value, NewNode) and value.unit:
                    paths.update(units.paths(value.unit))
                elif isinstance(value, Workspace):
                    paths.add(value.repository)
                elif isinstance(value, WorkerSpec) and value.provider:
                    providers.add(value.provider)
    return Redactor(paths, providers)


def with_anonymous_ids(records: Iterable[e.Record], viewer: str) -> Iterator[e.Record]:
    """Other owners' missions under new ids, so that the viewer learns of their load alone."""
    ids: defaultdict[str, str] = defaultdict(lambda: f"other-{len(ids) + 1}")
    others: set[str] = set()

    def renamed(name: str, old: Any) -> Any:
        if isinstance(old, Value):
            return old.model_copy(update={field: renamed(field, held) for field, held in old})
        if isinstance(old, tuple):
            return tuple(renamed(name, item) for item in old)
        return ids[old] if name in IDS and isinstance(old, str) else old

    for record in records:
        if isinstance(record.event, e.Created) and not may_see(viewer, record.event.owner):
            others.add(record.stream)
        if record.stream in others:
            yield replace(record, stream=ids[record.stream], event=renamed("", record.event))
        else:
            yield record


def nested_values(event: e.Event) -> Iterator[Value]:
    """An event, and every value within it."""
    found: list[object] = [event]
    for item in found:
        if isinstance(item, Value):
            yield item
            found.extend(item.__dict__.values())
        elif isinstance(item, tuple | dict):
            found.extend(item.values() if isinstance(item, dict) else item)


@cache
def _literals(kind: type[Value]) -> frozenset[str]:
    """The fields with a `Literal` type, whose words give nothing away."""

    def fixed(annotation: object) -> bool:
        options = (annotation, *get_args(annotation))
        return str not in options and any(get_origin(option) is Literal for option in options)

    return frozenset(name for name, field in kind.model_fields.items() if fixed(field.annotation))
