"""Where the engine of a store listens: a private file, which that engine keeps locked."""

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import NamedTuple

from mission_es.config.private_files import open_private, writing_to
from mission_es.config.settings import MissionSettings, Settings
from mission_es.domain.refusal import Refusal

STOP_LIMIT_S = 60
STORE_SETTINGS = frozenset({"home", "database_url", "server", "owner_token"})
"""They say which store a command is for."""


class EngineAddress(NamedTuple):
    url: str
    token: str
    """The operator's token for that engine."""
    pid: int
    settings: dict[str, object] | None = None
    """Those that it has read as it started: see `engine_settings`."""


def engine_settings(settings: Settings) -> dict[str, object]:
    others = {*MissionSettings.model_fields, *STORE_SETTINGS}
    return settings.model_dump(mode="json", exclude=others)


class AddressFile:
    def __init__(self, settings: Settings) -> None:
        store = sha256(os.fsencode(settings.database_url or "")).hexdigest()[:16]
        self.path = settings.home / "engines" / f"{store}.json"

    def read(self) -> EngineAddress | None:
        """The address, or None unless a live engine holds the file's lock.

        A dead engine's port may belong to another program by now, which must not get the token.
        """
        try:
            with self.path.open("rb") as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    return EngineAddress(**json.load(file))
        except (FileNotFoundError, NotADirectoryError):
            pass
        return None

    @property
    def engine_died(self) -> bool:
        """Whether the last engine died without removing its file, as it does when it stops."""
        return self.read() is None and self.path.exists()

    def wait_until_gone(self, address: EngineAddress | None) -> None:
        """Wait for an engine that is stopping to let go of the store."""
        give_up_at = time.monotonic() + STOP_LIMIT_S
        while address and self.read() == address:
            if time.monotonic() > give_up_at:
                raise Refusal("store-busy", f"The engine, process {address.pid}, does not end.")
            time.sleep(0.02)

    @contextmanager
    def published(self, address: EngineAddress) -> Iterator[None]:
        draft = self.path.with_suffix(".new")
        with open_private(draft, "w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            with writing_to(self.path):
                os.write(file.fileno(), json.dumps(address._asdict()).encode())
                draft.replace(self.path)
            try:
                yield
            finally:
                # An engine that took over from this one has put its own file here.
                if self.read() == address:
                    self.path.unlink()

    @contextmanager
    def startup_lock(self) -> Iterator[None]:
        """Held while starting an engine, so that concurrent commands start only one."""
        with open_private(self.path.with_suffix(".turn"), "a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield
