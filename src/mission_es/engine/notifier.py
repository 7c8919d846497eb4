"""Delivering notices to listeners.

A notice for the owner is part of its mission's state, and is sent again, also after a restart,
until its delivery is recorded. The others (`hung`, `start-failed`, `deferred`) are sent once at
most.
"""

import asyncio
import inspect
from collections.abc import Sequence
from functools import partial
from itertools import takewhile

from mission_es.domain import events as e
from mission_es.domain import notices
from mission_es.domain.decide import recovery
from mission_es.domain.evolve import Touched
from mission_es.domain.scheduling import admission
from mission_es.domain.scheduling.queue import Queue
from mission_es.domain.state import Figures, Node, Notice
from mission_es.engine.journal import Journal, log
from mission_es.engine.ports import DeliveryFailed, Listener, MissionListeners

MAX_RETRY_S = 300
GIVE_UP_S = 86_400
DEFERRAL_PERIOD_MS = 60_000
MAX_DEFERRALS = 1_000
"""At most this many queued nodes, the longest waiting, are reported in one period."""
_NOTICE_KIND_BY_CAUSE = {"hung": "hung", "spawn-failed": "start-failed"}


class Notifier:
    def __init__(
        self, journal: Journal, listeners: Sequence[Listener], url_senders: MissionListeners
    ) -> None:
        self._journal, self._listeners, self._url_senders = journal, listeners, url_senders
        self._with_new_notices = dict.fromkeys(
            m for m in journal.world.missions.values() if m.notices
        )
        self._sending: set[str] = set()
        self._settled: dict[str, e.Notified | e.Undelivered] = {}
        """What became of notices while an earlier one of their mission is still being tried."""
        self._tasks: dict[asyncio.Task[None], Notice] = {}
        self._deferred_at: dict[str, int] = {}

    async def stop(self, timeout_s: float) -> None:
        """A notice that isn't delivered within the timeout stays in the log for the next engine."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=timeout_s)
        for task in self._tasks:
            task.cancel()

    def report_deferrals(self, queue: Queue) -> None:
        """Say why each queued node waits, at most once in a period for each."""
        world, now = self._journal.world, self._journal.now()
        recent = {id: at for id, at in self._deferred_at.items() if now - at < DEFERRAL_PERIOD_MS}
        self._deferred_at = recent
        for node, _ in zip(queue.entries, range(MAX_DEFERRALS), strict=False):
            if node.id in recent or node.mission.paused:
                continue
            if waiting := admission.waiting_for(world, node, now):
                recent[node.id] = now
                amounts = {k: waiting[k] for k in ("reason", "needed", "available") if k in waiting}
                figures = notices.figures(node) | amounts | {"waited_ms": now - node.queued_at}
                words = f"waits: {admission.in_words(waiting)}."
                self._send_once("deferred", node, words, now, figures)

    def on_event(self, record: e.Record, touched: Touched) -> None:
        if not touched:
            return
        node, event = touched[0], record.event
        if node.mission.notices:
            self._with_new_notices[node.mission] = None
        if type(event) is e.Reclaimed and event.cause in _NOTICE_KIND_BY_CAUSE:
            kind, words = _NOTICE_KIND_BY_CAUSE[event.cause], recovery.how_it_ended(event)
            self._send_once(kind, node, words, record.at, notices.figures(node, event))
        elif type(event) is e.Erasing:  # its notices quote its texts
            self._journal.after_commit(partial(self._withdraw, node.mission.id))
        elif type(event) is e.Reserved:
            log.info("%s reserves, and goes next.", notices.label(node))

    def _withdraw(self, mission: str) -> None:
        for task, notice in self._tasks.items():
            if notice.mission == mission:
                task.cancel()
                self._sending.discard(notice.id)

    def _send_once(self, kind: str, node: Node, words: str, at: int, figures: Figures) -> None:
        """Write to the diagnostic log, and send a notice that is not retried."""
        text = f"{notices.label(node)} {words}"
        log.info("%s", text)
        if self._listeners:
            notice = Notice(
                f"{node.id}-{at}-{kind}", kind, node.mission.id, node.id, text, at, figures
            )
            self._journal.after_commit(partial(self._send, notice, self._listeners, durable=False))

    def send_new_notices(self) -> None:
        missions, self._with_new_notices = self._with_new_notices, {}
        for mission in missions:
            for notice in [n for n in mission.notices.values() if n.id not in self._sending]:
                if mission.cleaned and not self._listeners:  # its URLs went with its files
                    error = "The mission was cleaned before the notice was delivered."
                    self._journal.record(mission.id, [e.Undelivered(notice=notice.id, error=error)])
                elif listeners := [*self._listeners, *self._url_senders(mission)]:
                    if notice is notices.awaiting_cost(mission):
                        break  # the agent's exit brings us back here
                    self._sending.add(notice.id)
                    self._journal.after_commit(partial(self._send, notice, listeners, durable=True))
                else:
                    self._journal.record(mission.id, [e.Notified(notice=notice.id)])

    def _send(self, notice: Notice, to: Sequence[Listener], durable: bool) -> None:
        task = asyncio.create_task(self._deliver(notice, to, durable))
        self._tasks[task] = notice
        task.add_done_callback(self._tasks.pop)

    async def _deliver(self, notice: Notice, to: Sequence[Listener], durable: bool) -> None:
        errors = await asyncio.gather(*(self._call_listener(each, notice, durable) for each in to))
        if durable and not self._journal.stopped.done():
            error = "; ".join(filter(None, errors))
            self._settled[notice.id] = (
                e.Undelivered(notice=notice.id, error=error)
                if error
                else e.Notified(notice=notice.id)
            )
            # Either event also covers the mission's earlier notices, so record them in order.
            owed = self._journal.world.missions[notice.mission].notices
            done = list(takewhile(self._settled.__contains__, owed))
            self._sending.difference_update(done)
            self._journal.record(notice.mission, [self._settled.pop(id) for id in done])

    async def _call_listener(self, listener: Listener, notice: Notice, durable: bool) -> str | None:
        """Returns None once the listener has the notice, or else why it was given up."""
        delay_s, waited_s = 1, 0
        while True:
            try:
                if inspect.isawaitable(answer := listener(notice)):
                    await answer
            except Exception as error:
                again = durable and waited_s < GIVE_UP_S
                what_next = f"trying again in {delay_s} s" if again else "giving up"
                log.warning("Notice %s was not delivered (%s); %s.", notice.id, error, what_next)
                if not again:
                    # Another exception's message may quote a secret, such as a URL.
                    return str(error) if isinstance(error, DeliveryFailed) else type(error).__name__
                await asyncio.sleep(delay_s)
                delay_s, waited_s = min(2 * delay_s, MAX_RETRY_S), waited_s + delay_s
            else:
                return None
