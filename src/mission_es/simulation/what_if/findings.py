"""Running a what-if, and its result: what other settings would have changed."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass

from mission_es.audit.export.incident import Incident
from mission_es.domain import events as e
from mission_es.domain import views
from mission_es.domain.durations import durations, span
from mission_es.domain.quantities import format_duration, instant
from mission_es.domain.refusal import Refusal
from mission_es.domain.world import World
from mission_es.engine.watchdog import MAX_REST_MS, TICKS_PER_WINDOW
from mission_es.simulation.settings_override import SettingsOverride
from mission_es.simulation.what_if.decisions import Comparison, Decision, Difference
from mission_es.simulation.what_if.recording import Recording
from mission_es.simulation.what_if.recording_player import RecordingPlayer

SLACK_MS = MAX_REST_MS + 100
"""A real engine may notice that something is due this much later than a virtual one."""
MAX_TICKS = 500_000
"""Bounds the watchdog's ticks in one replay, and so how long it takes."""
MAX_CAVEATS = 10
RECORDED_WAITS = (
    "When the engine checked its deadlines, and how long nodes had waited when they reserved, is "
    "taken from the log, since the replay's own timing gave other decisions."
)


@dataclass(frozen=True, slots=True)
class RunSummary:
    """How the mission went. Times count from its creation."""

    status: str
    """The root's, or `paused`."""
    total_ms: int | None
    attempts: int
    worker_ms: int
    trouble_told_ms: int | None
    paused_ms: int | None
    """When it first paused by itself."""
    cost: float | None

    @classmethod
    def of(cls, records: Iterable[e.Record], now: int) -> "RunSummary":
        world, troubled_at, paused_at = World(), None, None
        for record in records:
            world.apply(record)
            mission = world.missions[record.stream]
            troubled_at = troubled_at or (record.at if mission.had_trouble else None)
            if mission.paused and mission.paused.cause != "owner":
                paused_at = paused_at or record.at
        root = mission.root
        attempts = [attempt for node in mission.nodes.values() for attempt in node.attempts]
        return cls(
            "paused" if mission.paused else root.status,
            durations(root).total_ms,
            len(attempts),
            sum(span(attempt.dispatched_at, attempt.ended_at or now) or 0 for attempt in attempts),
            span(root.created_at, troubled_at),
            span(root.created_at, paused_at),
            mission.cost,
        )


@dataclass(frozen=True, slots=True)
class WhatIf:
    decisions: int
    """How many decisions about this mission the recording has."""
    unreproduced: Difference | None
    """The first decision that differs even under the recorded settings."""
    difference: Difference | None
    """The first decision that the other settings change."""
    recorded: RunSummary
    replayed: RunSummary
    runs_out: str | None
    """Why the replay could go no further. `replayed` then covers only what came before."""
    stopped_at: int
    caveats: list[str]
    incident: Incident
    """The log of the replay."""

    @property
    def reproduced(self) -> bool:
        return self.unreproduced is None

    @property
    def saved_ms(self) -> int | None:
        """Negative if time is lost. None unless both ended."""
        before, after = self.recorded.total_ms, self.replayed.total_ms
        return None if before is None or after is None else before - after

    def view(self) -> views.View:
        began = self.incident.records[0].at

        def moment(at: int) -> views.View:
            return {"at": instant(at), "after_ms": max(0, at - began)}

        def side(made: Decision | None) -> views.View | None:
            if made is None:
                return None
            return {
                "text": made.text,
                **moment(made.record.at),
                "event": views.event_view(made.record),
            }

        def sides(difference: Difference | None) -> views.View | None:
            if difference is None:
                return None
            return {
                "recorded": side(difference.before),
                "replayed": side(difference.after),
            }

        return {
            "id": self.incident.mission,
            "decisions": self.decisions,
            "reproduced": self.reproduced,
            "unreproduced": sides(self.unreproduced),
            "difference": sides(self.difference),
            "recorded": asdict(self.recorded),
            "replayed": asdict(self.replayed),
            "saved_ms": self.saved_ms,
            "runs_out": self.runs_out and {"text": self.runs_out, **moment(self.stopped_at)},
            "caveats": self.caveats,
        }


def what_if(incident: Incident, settings: Mapping[str, object]) -> WhatIf:
    """Replay twice, as recorded and then under `settings`, so that only they make a difference."""
    before = incident.records[0].position - 1
    if any(r.position == before and isinstance(r.event, e.Imported) for r in incident.context):
        raise Refusal(
            "bad-input",
            "This mission was imported, so the engine that it first ran on is not in the file; "
            "play the export that it was imported from.",
        )
    changes, recording, id = SettingsOverride(settings), Recording(incident), incident.mission
    _check_length(recording, changes)
    # A real engine measures waits only when it gets to look, which a slow commit, a sleep or a
    # freeze delays. If that made a difference, its measurements are taken from the log.
    (as_recorded, playback), recorded_waits = _play_as_recorded(recording, False), False
    if as_recorded.first(id):
        again = _play_as_recorded(recording, True)
        if again[0].first(id) is None:
            (as_recorded, playback), recorded_waits = again, True
    notes = [RECORDED_WAITS] * recorded_waits
    difference = None
    if changes:
        changed = Comparison(playback.decisions, 0)
        playback = RecordingPlayer(
            recording,
            changes,
            [Comparison(recording.decisions, SLACK_MS), changed],
            recorded_waits and not settings.keys() & {"reserve_after", "answer_within", "deadline"},
        )
        playback.play()
        difference = changed.first(id)
        if playback.runs_out and difference and difference.earlier.time_ms > playback.ended_ms:
            difference = None  # it never got that far
    if id not in playback.host.store.world.missions:
        raise Refusal("bad-input", f"The recording ends before its mission. {playback.runs_out}")
    replayed = Incident.of(id, playback.host.store.records)
    return WhatIf(
        sum(made.record.stream == id for made in recording.decisions),
        as_recorded.first(id),
        difference,
        RunSummary.of(incident.records, incident.at),
        RunSummary.of(replayed.records, playback.ended_at),
        playback.runs_out,
        playback.ended_at,
        list(dict.fromkeys([*notes, *_caveats(playback, recording)]))[:MAX_CAVEATS],
        replayed,
    )


def _play_as_recorded(
    recording: Recording, recorded_waits: bool
) -> tuple[Comparison, RecordingPlayer]:
    comparison = Comparison(recording.decisions, SLACK_MS)
    playback = RecordingPlayer(recording, SettingsOverride({}), [comparison], recorded_waits)
    playback.play()
    return comparison, playback


def _check_length(recording: Recording, changes: SettingsOverride) -> None:
    limits = [mission.limits for mission in recording.world.missions.values()]
    limits.append(changes.limits(recording.world.missions[recording.mission].limits))
    window_ms = min(min(each.stale_after_ms, each.round_limit_ms) for each in limits)
    longest_ms = MAX_TICKS * max(1, min(MAX_REST_MS, window_ms // TICKS_PER_WINDOW))
    if recording.busy_ms > longest_ms:
        raise Refusal(
            "too-large",
            f"With a window of {format_duration(window_ms)} "
            f"a replay covers {format_duration(longest_ms)} at most, "
            f"and this incident lasts {format_duration(recording.busy_ms)}.",
        )


def _caveats(playback: RecordingPlayer, recording: Recording) -> Iterator[str]:
    for at, command, reason in playback.refused_commands:
        yield f"The owner's `{command.verb}` at {instant(at)} no longer applies: {reason}"
    recorded_ms = recording.world.missions[recording.mission].limits.stale_after_ms
    for player in playback.players:
        mission, recorded = player.claim.mission, player.recorded
        window_ms = mission.limits.stale_after_ms
        if mission.id != recording.mission or window_ms >= recorded_ms:
            continue
        clocks = recorded.ending.clocks if isinstance(recorded.ending, e.Ending) else None
        if clocks is None and recorded.ended_ms - recorded.began_ms > window_ms:
            yield f"The silences of {player.name} are not recorded; it counts as busy."
        elif clocks and any(
            until - since > window_ms
            for since, until in (clocks.longest_idle, clocks.longest_silence)
        ):
            yield (
                f"Only the longest silence of {player.name} is recorded; an earlier one "
                "may have ended it sooner."
            )
