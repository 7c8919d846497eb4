"""The client behind the command line and the MCP tools.

It reaches a store through a remote server or a local engine. Commands start a local engine if none
runs. Reads don't: they then open the store directly.
"""

from __future__ import annotations

import os
import pkgutil
import secrets
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from mission_es.client.address import AddressFile
from mission_es.client.engine_process import EngineProcess
from mission_es.config import mission_environment
from mission_es.config.mission_environment import MissionEnvironment
from mission_es.config.settings import MissionSettings, Settings
from mission_es.domain.commands import INTERFACE_HEADER, Command, Interface, Resume
from mission_es.domain.refusal import Refusal
from mission_es.http_client import Client, NoAnswer
from mission_es.queries.reads import READS

if TYPE_CHECKING:
    from mission_es.projections.queries import Queries

MAX_ID = 200
TRIES = 3
HANDOVER_S = 5
"""How long an engine that is starting or stopping may hold the store without an address file."""


def mission_path(id: str, rest: str = "") -> str:
    if not id.strip(" ./"):
        raise Refusal("blank-text", "The id is blank; see `mission list`.")
    if len(id) > MAX_ID:
        raise Refusal("not-found", f"No id is as long as {id!r:.40}…; see `mission list`.")
    return f"/v1/missions/{quote(id.strip().replace('/', '?'), safe='', errors='replace')}{rest}"


class OwnerSession:
    """`notify_user` is called with status messages, such as that an engine resumed other work."""

    interface: Interface = "cli"
    """What the log records as the way by which its commands came."""

    def __init__(
        self, settings: Settings, notify_user: Callable[[str], None] = lambda _: None
    ) -> None:
        self.settings, self.address = settings, AddressFile(settings)
        self.notify_user = notify_user
        self._starting: EngineProcess | None = None
        """An engine whose first worker may still be starting."""

    @property
    def remote(self) -> bool:
        return self.settings.server is not None

    @cached_property
    def queries(self) -> Queries:
        """The store, opened directly."""
        from mission_es.projections.queries import Queries

        if self.remote:
            raise Refusal("bad-setting", "This works on the store itself; unset MISSION_SERVER.")
        return Queries.open(self.settings.database_url, self.settings.home)

    def running_engine(self) -> Client | None:
        headers = {INTERFACE_HEADER: self.interface}
        if self.settings.server:
            if not self.settings.owner_token:
                raise Refusal(
                    "unauthenticated",
                    "Set MISSION_OWNER_TOKEN; the server's operator makes one with "
                    "`mission owners add NAME`.",
                )
            return Client(self.settings.server, self.settings.owner_token, headers)
        # The first request makes it load its API. After Ctrl-C, the next one does not wait.
        starting, self._starting = self._starting, None
        if starting:
            starting.wait_for_worker()
        address = self.address.read()
        return Client(address.url, address.token, headers) if address else None

    def read(self, name: str, **parameters: Any) -> Any:
        """One of `READS` that gives JSON. It starts no engine."""
        if engine := self.running_engine():
            try:
                path, query = _path_and_query(name, parameters)
                return engine.call("GET", path, query=query)
            except NoAnswer:
                if self.remote:
                    raise
        return self._read_from_store(name, parameters)

    def read_lines(self, name: str, **parameters: Any) -> Iterator[bytes]:
        """One of `READS` that gives lines."""
        if self.remote and (engine := self.running_engine()):
            return engine.lines(*_path_and_query(name, parameters))
        lines: Iterator[bytes] = self._read_from_store(name, parameters)
        return lines

    def _read_from_store(self, name: str, parameters: Mapping[str, Any]) -> Any:
        self.queries.database.garbage.collect_if_due()
        self.queries.catch_up()
        given = {key: value for key, value in parameters.items() if value is not None}
        return pkgutil.resolve_name(READS[name].function)(self.queries, None, **given)

    def call(self, method: str, path: str, body: object = None, **options: Any) -> Any:
        """Ask the store's engine, which is started if none runs."""
        for _ in range(0 if self.remote else TRIES - 1):
            engine, address = self.ensure_engine(), self.address.read()
            try:
                return engine.call(method, path, body, **options)
            except NoAnswer:  # that engine was shutting down
                self.address.wait_until_gone(address)
        return self.ensure_engine().call(method, path, body, **options)

    def execute(self, command: Command) -> Any:
        """Give a command to the store's engine, and return the mission's summary."""
        path = mission_path(command.id, command.http_suffix())
        if command.starts_work:
            self.supply_environment(command.id)
        return self.call(command.http_method, path, command.arguments() or None)

    def supply_environment(self, id: str, replace: bool = False) -> None:
        """Give this process's environment to a local mission that can still run and has none.

        Left to the engine, it would get that of whichever project started the engine.
        """
        home, is_full_id = self.settings.home, len(id) == 8 and id.isalnum()
        if self.remote or (is_full_id and not replace and mission_environment.saved_at(home, id)):
            return
        node = self.read("node", id=id)
        if node["id"] == node["mission"] and node["status"] == "done":
            return
        # Reading the whole mission would count as having seen its questions.
        if not replace and mission_environment.saved_at(home, node["mission"]):
            return
        mission = self.read("show", id=node["mission"])
        if mission["status"] != "done" and not mission["archived"]:
            mission_environment.supply(home, mission["id"], replace)
        if mission["pause_cause"] == "environment":
            self.execute(Resume(mission["id"]))

    def result(self, id: str) -> Any:
        """Read a whole result from the store's engine, which marks it as read."""
        return self.call("GET", mission_path(id, "/result"))

    def create(self, request: Mapping[str, object], loading: EngineProcess | None = None) -> Any:
        """If `loading` becomes the engine, it starts the mission before it loads its API."""
        key, body = secrets.token_hex(16), self.mission_body(request)
        if loading:
            loading.offer(key, body)
            self.ensure_engine(loading)
            loading.discard()
            if mission := loading.created():
                self._starting = loading
                return mission
        return self.call("POST", "/v1/missions", body, headers={"Idempotency-Key": key})

    def dry_run(self, request: Mapping[str, object]) -> Any:
        return self.call("POST", "/v1/missions/dry-run", self.mission_body(request))

    def mission_body(self, request: Mapping[str, object]) -> dict[str, object]:
        """A local mission takes our directory, environment and settings."""
        body = {name: value for name, value in request.items() if value is not None}
        if not self.remote:
            fields = set(MissionSettings.model_fields)
            environment = MissionEnvironment.of_this_process()
            body |= {
                "directory": os.path.abspath(str(body.get("directory", "."))),
                "environment": environment.variables,
                "umask": environment.umask,
                "python": environment.python,
                "settings": self.settings.model_dump(
                    mode="json", include=fields, exclude_unset=True
                ),
            }
        return body

    def land(self, id: str, squash: bool = False, pull_request: bool = False) -> Any:
        """It takes as long as the mission's check does."""
        body: dict[str, object] = {"squash": squash, "pull_request": pull_request}
        if not self.remote:
            environment = MissionEnvironment.of_this_process()
            body |= {"environment": environment.variables, "umask": environment.umask}
            body["directory"] = os.path.abspath(".")
        return self.call("POST", mission_path(id, "/land"), body, timeout_s=None)

    def clean(self, ids: list[str], dry_run: bool = False) -> Any:
        return self.call("POST", "/v1/clean", {"ids": ids, "dry_run": dry_run}, timeout_s=None)

    def ensure_engine(self, loading: EngineProcess | None = None) -> Client:
        """A client of the store's engine. If none runs, `loading` or a new process becomes it."""
        if engine := self.running_engine():
            return engine
        with self.address.startup_lock():
            give_up_at = time.monotonic() + HANDOVER_S
            while not (engine := self.running_engine()):
                try:
                    self._start_engine(loading)
                except Refusal as refusal:
                    if refusal.code != "store-busy" or time.monotonic() > give_up_at:
                        raise
                    loading = None
                    time.sleep(0.1)
            return engine

    def _start_engine(self, loading: EngineProcess | None) -> None:
        settings = self.settings.model_dump_json(exclude_unset=True)
        with nullcontext(loading) if loading else EngineProcess() as process:
            older = process.start(settings, self.address.path.with_suffix(".log"))
        if older:
            listed = ", ".join(older[:5]) + (
                f" and {len(older) - 5} more" if len(older) > 5 else ""
            )
            self.notify_user(f"The engine carries on with what was unfinished: {listed}.")


def _path_and_query(name: str, parameters: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    path, query = READS[name].path, dict(parameters)
    if "{id}" in path:
        path = mission_path(query.pop("id"), path.partition("{id}")[2])
    return path, query
