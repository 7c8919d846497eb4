"""What owners and workers were told, kept outside the engine, and its comparison with the log."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

EVENT_OF_CALL = {"note": "noted", "decompose": "decomposed", "submit": "submitted"}
VERDICTS = {"stall": "stalled", "hang": "hung"}
OUR_CAUSES = {"restart", "paused"}


class Receipt(NamedTuple):
    """An owner was told that this event happened."""

    mission: str
    event: str
    text: str | None = None


class Entry(NamedTuple):
    """A line that a worker wrote."""

    node: str
    attempt: int
    what: str
    detail: str | None = None


def read_entries(path):
    lines = map(str.split, path.read_text().splitlines())
    return [Entry(node, int(attempt), *rest) for node, attempt, *rest in lines]


@dataclass(frozen=True)
class Evidence:
    plans: dict
    receipts: list
    entries: list
    records: list
    """The log."""

    def problems(self):
        checks = (self._lost, self._doubled, self._overlapped, self._overcharged, self._unended)
        checks += (self._unjudged, self._misplaced)
        return [problem for check in checks for problem in check()]

    def events(self, *names):
        return [record.event for record in self.records if record.event.name in names]

    @property
    def charges(self):
        return [event for event in self.events("reclaimed") if event.cause not in OUR_CAUSES]

    def written(self, what):
        return [entry for entry in self.entries if entry.what == what]

    def missions(self, kind):
        """Those that the log shows to be `isolated` or `confined`. The latter are isolated too."""
        created = self.events("created")
        return [e for e in created if (e.workspace if kind == "isolated" else e.worker.sandbox)]

    def verdicts(self, cause):
        """How many workers `stalled` or `hung`, by the cause for which their rounds ended."""
        endings = {(event.node, event.attempt): event.cause for event in self.events("reclaimed")}
        faulty = [entry for entry in self.written("fault") if entry.detail == cause]
        return Counter(endings.get((entry.node, entry.attempt)) for entry in faulty)

    def _lost(self):
        logged = {Receipt(r.stream, r.event.name, _text(r.event)) for r in self.records}
        yield from (f"lost: {receipt}" for receipt in self.receipts if receipt not in logged)
        calls = Counter(
            (event.node, event.attempt, event.name.replace("proposed", "submitted"))
            for event in self.events("dispatched", "proposed", *EVENT_OF_CALL.values())
        )
        told = Counter((entry.node, entry.attempt, "dispatched") for entry in self.written("began"))
        told += Counter(
            (entry.node, entry.attempt, EVENT_OF_CALL[entry.detail])
            for entry in self.written("acknowledged")
        )
        yield from (f"lost: {call}" for call in told - calls)

    def _doubled(self):
        results = self.events("submitted")
        for what, keys in {
            "creation": [event.request_key for event in self.events("created")],
            "correction": [event.text for event in self.events("corrected")],
            "result": [event.node for event in results],
            "accepted result": [entry.node for entry in self.entries if entry.detail == "submit"],
        }.items():
            yield from (f"twice: {what} {key}" for key, n in Counter(keys).items() if n > 1)
        # A review submits what the node's worker had proposed.
        author = {event.node: event.attempt for event in self.events("proposed")}
        for event in results:
            if event.result != f"result of {event.node}/{author.get(event.node, event.attempt)}":
                yield f"another's result: {event}"

    def _overlapped(self):
        yield from (f"two live workers: {entry}" for entry in self.written("overlapped"))

    def _overcharged(self):
        faults = {(entry.node, entry.attempt, entry.detail) for entry in self.written("fault")}
        for event in self.charges:
            if (event.node, event.attempt, event.cause) not in faults:
                yield f"charged without a fault: {event!r}"

    def _unjudged(self):
        verdicts = {(event.node, event.cause) for event in self.charges}
        for mission, plan in self.plans.items():
            if plan in VERDICTS and (mission, VERDICTS[plan]) not in verdicts:
                yield f"no verdict: {mission} ({plan})"

    def _misplaced(self):
        for kind in ("isolated", "confined"):
            logged = {event.root.id for event in self.missions(kind)}
            for mission, plan in self.plans.items():
                if plan == kind and mission not in logged:
                    yield f"not {kind}: {mission}"

    def _unended(self):
        endings = {event.node: "done" for event in self.events("submitted")}
        endings |= {event.node: event.cause for event in self.events("failed")}
        for mission, plan in self.plans.items():
            expected = {"doomed": "failures", "cancelled": "cancelled"}.get(plan, "done")
            if (ending := endings.get(mission)) != expected:
                yield f"not ended as planned: {mission} ({plan}) has {ending}, not {expected}"


def _text(event):
    field = {"created": "request_key", "corrected": "text", "submitted": "result"}.get(event.name)
    return field and getattr(event, field)
