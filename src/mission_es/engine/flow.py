"""What the engine does with an event, in order. The parts don't subscribe to each other.

Whatever changes a mission (an owner's command, a worker's call, the watchdog) asks the domain for
events and gives them to `Journal.record`. From there on:

1. The journal folds each event into memory, and calls `Flow.on_event`. The parts update their
   indexes. They record nothing here, since the caller may have more events of the same decision.
2. Once the caller awaits, the journal's writer task calls `Flow.before_commit`. Admission records
   dispatches here, so that a result and the dispatch that it makes room for share one commit.
3. The journal commits all that is pending. What is recorded meanwhile goes into the next commit.
4. The journal runs the effects that were given to `Journal.after_commit`, in the order given:
   workers start or are stopped, notices are sent, and callers get their answers.
"""

from dataclasses import dataclass
from typing import Literal

from mission_es.domain.events import Record
from mission_es.domain.evolve import Touched
from mission_es.domain.scheduling.queue import Queue
from mission_es.engine.admitter import Admitter
from mission_es.engine.dispatcher import Dispatcher
from mission_es.engine.notifier import Notifier
from mission_es.engine.projector import Projector
from mission_es.engine.waiters import Waiters
from mission_es.engine.watchdog import Watchdog


@dataclass(slots=True)
class Flow:
    queue: Queue
    admitter: Admitter
    dispatcher: Dispatcher
    notifier: Notifier
    projector: Projector
    watchdog: Watchdog
    waiters: Waiters
    phase: Literal["recovering", "running", "stopping"] = "recovering"
    """`Runtime` moves it forward. Nothing is dispatched before or after `running`."""

    def on_event(self, record: Record, touched: Touched) -> None:
        """`touched` are the nodes that the event changed."""
        for node in touched:
            self.queue.update(node, record.at)
            self.dispatcher.stop_worker_if_round_is_over(node)
        self.notifier.on_event(record, touched)
        self.projector.on_event(record, touched)
        self.watchdog.on_event(record, touched)
        self.waiters.on_event(record, touched)

    def before_commit(self) -> None:
        if self.phase == "running":
            self.admitter.admit()
        # Admission comes first: it can pause a mission that is over its budget, which raises a
        # notice, and it changes when the queue next needs a timer.
        self.notifier.send_new_notices()
        if not self.admitter.is_held:  # or a cooldown that has ended would be due at every tick
            self.watchdog.schedule_for_queue()
