"""How a replay of a recorded incident steers an engine. A production engine has no playback."""

from typing import Protocol

from mission_es.engine.journal import Journal


class Playback(Protocol):
    def prepare(self, journal: Journal) -> None:
        """Record what happened before the replay begins.

        Called once the engine has the store, and before it recovers. So the rounds that are open
        afterwards are offered to `Worker.reach`, like those of an earlier engine.
        """

    def may_admit(self) -> bool:
        """False holds admission back. Call `Journal.request_commit` once it is true again."""
