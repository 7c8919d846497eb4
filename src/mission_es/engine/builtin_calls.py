"""The calls on a claim that only the built-in workers and the workers' HTTP API make."""

import os
from typing import Any

from mission_es.domain import access, text
from mission_es.domain import events as e
from mission_es.domain.decide import recovery, review, work
from mission_es.domain.scheduling import measures
from mission_es.domain.state import Node
from mission_es.engine.journal import Journal
from mission_es.engine.round_setup import RoundSetup
from mission_es.engine.services import Services


class BuiltinCalls:
    """Reached as `claim.builtin`. Unlike `Claim` itself, it may change between releases."""

    __slots__ = (
        "_attempt",
        "_cpu_samples",
        "_is_probed",
        "_node",
        "_services",
        "_setup",
        "called_api",
    )

    def __init__(self, services: Services, node: Node, setup: RoundSetup) -> None:
        self._services, self._node, self._setup = services, node, setup
        self._attempt = node.attempts[-1]
        self._cpu_samples: measures.SampleWindow | None = None
        self._is_probed = False
        self.called_api = False
        """The worker has sent a POST to the task API, so what it prints is no longer its result."""

    @property
    def journal(self) -> Journal:
        """That of the engine which made the claim."""
        return self._services.journal

    @property
    def token(self) -> str:
        """The bearer token with which the worker's process reaches this claim over HTTP."""
        return self._services.tokens.issue(self._node.id, self._attempt.number)

    def measured(
        self, cores: float | None, memory: int | None = None, by_probe: bool = False
    ) -> None:
        """Report a sample of the CPU and the bytes that the worker's whole process tree uses.

        Once the embedder's probe has answered for this worker, only its samples count.
        """
        if self._is_probed and not by_probe:
            return
        self._is_probed = by_probe
        services, node = self._services, self._node
        self._cpu_samples = self._cpu_samples or measures.SampleWindow()
        services.memory.taken(self._attempt, memory)
        if self._attempt.outcome is None:
            now = services.observed_clock.now()
            services.signal(node, *measures.correct_weight(node, self._cpu_samples, cores, now))

    def denied(self, action: str) -> None:
        """Record that the worker was not allowed an action."""
        if self._attempt.outcome is None:
            events = work.deny(self._node, self._attempt.number, self._setup.masked(action))
            self._services.signal(self._node, *events)

    def blocked(self, entry: str) -> None:
        """Record that the sandbox blocked what this entry of `allow` would let through."""
        if self._attempt.alive:
            entry = self._setup.masked(entry)
            events = work.deny(self._node, self._attempt.number, access.in_words(entry), entry)
            self._services.signal(self._node, *events)

    async def request_access(self, wanted: object, reason: object) -> bool:
        """As `Claim.permit`, for a host or a path outside the sandbox."""
        node, journal = self._node, self._services.journal
        entry = access.requested(self._setup.masked(wanted))
        if not entry.startswith("fetch:"):  # the owner must see where a link leads
            kind, _, path = entry.partition(":")
            entry = access.requested(f"{kind}:{os.path.realpath(path)}")
        reason = text.one_line(text.required(self._setup.masked(reason), "reason"), 500)
        action = f"{access.in_words(entry)}. Its reason: {reason}"
        events = work.permit(node, self._attempt.number, action, journal.now(), access=entry)
        journal.record(node.mission.id, events or [])
        await journal.durable()
        return events is None

    async def request_review(self) -> None:
        """End the root's review round with a child that reviews the work."""
        services, node = self._services, self._node
        await services.ids.reserve(1, while_away=lambda: None)
        work.authorise(node, self._attempt.number)
        services.journal.record(node.mission.id, [review.request(node, services.ids.take())])
        await services.journal.durable()

    def trial_ended(self, event: e.TrialEnded) -> None:
        """The trial belongs to the mission, so this counts after the round has ended too."""
        if not self._node.mission.root.terminal:
            self._services.signal(self._node, event)

    def pause_mission(self, paused: e.Paused) -> None:
        """For what only the owner can mend. Every round ends at no charge, this one too."""
        mission = self._node.mission
        if not (mission.paused or mission.root.terminal):
            self._services.signal(self._node, *recovery.pause_mission(mission, paused))

    def saved(self, ref: str, commit: str, merged: bool = False, **details: Any) -> None:
        """Record that the work is safe under a git ref. Counts after the round has ended too."""
        if self._attempt.alive:
            node, number = self._node, self._attempt.number
            saved = e.WorkSaved(
                node=node.id, attempt=number, ref=ref, commit=commit, merged=merged, **details
            )
            self._services.signal(node, saved)

    async def confirm(self) -> None:
        """Wait until it is certain that no other engine has taken over the store.

        Call it once a process carries its marker, and before it does any work. An engine that
        takes over later finds the process by that marker and ends it, so it never runs beside
        the worker that replaces it.
        """
        await self._services.journal.confirm()
