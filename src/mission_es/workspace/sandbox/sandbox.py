"""One process's surroundings: its private copy at the project's path, and its confinement."""

import asyncio
import os
import re
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, nullcontext, suppress
from pathlib import Path

from mission_es.config.settings import Settings
from mission_es.domain import access
from mission_es.domain.refusal import Refusal
from mission_es.domain.values import Evidence
from mission_es.engine.claim import Claim
from mission_es.engine.worker import Setback
from mission_es.processes.supervisor import UMASK
from mission_es.processes.usage import WRAPPERS
from mission_es.workspace import mounts
from mission_es.workspace.dependencies.provisioning import ProvisionedCopy
from mission_es.workspace.fence import Fence
from mission_es.workspace.files import delete
from mission_es.workspace.git import GitError
from mission_es.workspace.mounts import Mount
from mission_es.workspace.sandbox import in_place, launcher, secret_files, support, toolchains
from mission_es.workspace.sandbox.confinement import Confinement, Needs
from mission_es.workspace.sandbox.machine import MissionMachine, machine_for
from mission_es.workspace.sandbox.owners_directory import OwnersDirectory
from mission_es.workspace.sandbox.synced_copy import SyncedCopy
from mission_es.workspace.sandbox.syncing import syncing

_COMPLAINT = re.compile(
    r"(?P<edit>read-only file system|EROFS)|no such file|does not exist|ENOENT|not found"
    r"|permission denied|EACCES|operation not permitted",
    re.IGNORECASE,
)
_PATH = re.compile(r"""(?<![\w.:/~-])/[^\s'"`:;,()<>\u2018\u2019]+""")
_WRITING = re.compile(r"cannot (create|touch|remove|move)|mkdir", re.IGNORECASE)
_SHELLS_PREFIX = re.compile(r"^/\S+: (line )?\d+: ")
_MAX_OUTPUT_SEARCHED = 20_000


@asynccontextmanager
async def sandbox_for(
    settings: Settings, claim: Claim, needs: Callable[["Sandbox"], Needs] = lambda _: Needs()
) -> AsyncIterator["Sandbox"]:
    """For one process tree of the claim, which must have ended before the block does."""
    sandbox = Sandbox(settings, claim)
    if not (sandbox.confined or claim.setup.copy):
        yield sandbox
        return
    fence, hiding = Fence.of(settings, claim), None
    try:
        try:
            with claim.liveness.paused():
                await fence.run(sandbox.open, needs)
        except (GitError, OSError) as error:
            raise Setback("spawn-failed", Evidence(error=f"It got no sandbox. {error}")) from None
        if sandbox.owners_directory:
            hiding = asyncio.create_task(_keep_hiding_secrets(sandbox.owners_directory, fence))
        copy = sandbox.synced_copy
        async with syncing(copy, claim, fence, sandbox.record) if copy else nullcontext():
            yield sandbox
    finally:
        try:
            if hiding and hiding.cancel():
                await asyncio.wait([hiding])
            sandbox.record_blocked_hosts()
        finally:
            with suppress(Refusal):  # the scratch space is now the next engine's
                for place in await fence.run(sandbox.close):
                    sandbox.record(f"edit:{place}")


async def _keep_hiding_secrets(directory: OwnersDirectory, fence: Fence) -> None:
    while True:
        await asyncio.sleep(secret_files.SEARCH_EVERY_S)
        with suppress(OSError, Refusal):  # the round or the engine is ending
            await fence.run(directory.hide_secrets)


def node_directory(settings: Settings, claim: Claim) -> Path:
    """A private directory that lasts for as long as the mission can run."""
    return settings.home.resolve() / "missions" / claim.mission.id / claim.node.id


class Sandbox:
    """For a process that is neither isolated nor confined, it changes next to nothing."""

    def __init__(self, settings: Settings, claim: Claim) -> None:
        self._settings, self._claim = settings, claim
        self.machine: MissionMachine = machine_for(settings, claim.mission)
        self.confined = bool(claim.node.worker.sandbox)
        self.directory = claim.setup.directory
        """The working directory, as the process sees it."""
        self.blocked: list[str] = []
        """The entries of `allow` for what it was kept from."""
        self.on_blocked: Callable[[str], None] = claim.builtin.blocked
        self.owners_directory: OwnersDirectory | None = None
        """Once it is open, if it works in place."""
        self.synced_copy: SyncedCopy | None = None
        """Once it is open, if git doesn't track the directory."""
        self._copy: ProvisionedCopy | None = None
        self._confinement: Confinement | None = None
        self._bubblewrap: list[str] = []
        self._closing = ExitStack()
        self._log_read = 0

    def open(self, needs: Callable[["Sandbox"], Needs]) -> None:
        claim, machine, copy = self._claim, self.machine, self._claim.setup.copy
        if self.confined and (problem := support.problem(self._settings.home)):
            raise OSError(problem)
        program = machine.support.bubblewrap
        if copy:
            self._copy = ProvisionedCopy(copy, machine.dependencies, machine.support)
            shown, scratch = list(self._copy.mounts()), copy.scratch
            scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
            if program:
                self.directory = str(copy.project / Path(self.directory).relative_to(copy.path))
        else:
            scratch = node_directory(self._settings, claim) / "scratch"
            delete(scratch)
            scratch.mkdir(mode=0o700, parents=True)
            self._closing.callback(delete, scratch)
            shown = self._without_branch(scratch)
        in_scratch = [self.synced_copy.path] if self.synced_copy else []
        if self.confined:
            self._confinement = Confinement(machine, shown, scratch, self._allow(), needs(self))
            self._closing.callback(self._confinement.close)
            shown = self._confinement.mounts
            in_scratch += self._confinement.scratch_mounts
        elif copy and (home := self._settings.home.resolve()).is_relative_to(copy.project):
            shown.append(Mount("write", home, home))
        if program:
            options = mounts.bubblewrap_options(shown, self.directory, self.confined, in_scratch)
            self._bubblewrap = [program, *options]

    def _without_branch(self, scratch: Path) -> list[Mount]:
        mission = self._claim.mission
        if not mission.created.synced_copy:
            owners = OwnersDirectory(self.machine, self._allow(), scratch, self._closing)
            self.owners_directory = owners
            return list(owners.mounts())
        self.synced_copy = copy = SyncedCopy(self._settings, mission)
        copy.sync("inward")
        if not self._claim.conversation:  # it starts from what is there, so that is no news
            copy.take_notice(self._claim.node.id)
        self.directory = copy.seen_inside(str(copy.top))
        return [copy.mount]

    def close(self) -> list[str]:
        """Returns the protected files that the process made in the owner's directory."""
        self._closing.close()
        owners = self.owners_directory
        return list(in_place.set_aside_new(owners.guarded.protected)) if owners else []

    @property
    def has_own_network(self) -> bool:
        return self.confined and bool(self._bubblewrap)

    def seen_inside(self, text: str) -> str:
        """A command of the owner's, which may name the project by its path."""
        copy = self._copy or self.synced_copy
        return copy.seen_inside(text) if copy else text

    def wrap(
        self, command: Sequence[str], variables: Mapping[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        """The command line and the environment that run `command` in here."""
        if self._copy:
            inside = self._copy.variables(variables, self.reaches)
        else:
            inside = self.synced_copy.variables(variables) if self.synced_copy else dict(variables)
        if self._bubblewrap and (store := self.machine.pnpm_store):
            inside |= dict.fromkeys(toolchains.PNPM_STORE_VARIABLES, str(store.parent))
        wrapper: list[str] = []
        depth = 0
        if self._confinement:
            guarded = self.owners_directory.guarded if self.owners_directory else None
            order = self._confinement.order(variables, self._bubblewrap, guarded)
            inside = self._confinement.variables(inside)
            # Only the library that stands in for mounts needs Python's installed packages.
            wrapper = [sys.executable, "-I", *["-S"] * bool(self._bubblewrap), launcher.__file__]
            wrapper.append(str(order))
            depth = 3 if self._bubblewrap else 1
        elif self._bubblewrap:
            wrapper, depth = [*self._bubblewrap, "--"], 1
        inside |= {"PWD": self.directory, UMASK: str(self.machine.environment.umask)}
        return [*wrapper, *command], inside | ({WRAPPERS: str(depth)} if depth else {})

    # What was blocked.

    def lacks(self, kind: str, path: Path) -> str | None:
        """The entry of `allow` that it would take to read or edit a path of the owner's."""
        confinement = self._confinement
        if confinement is None:
            return None
        if self.synced_copy and (entry := self.synced_copy.lacks(kind, path)):
            return entry
        # Where scratch space stands in, only what the owner has at that path is out of reach.
        if confinement.stands_in(path):
            known = next(each for each in (path, *path.parents) if os.path.exists(each))
            if (kind == "read" and known != path) or confinement.has(known):
                return None
        elif confinement.may(kind, path) or (kind == "read" and not os.path.exists(path)):
            return None
        return f"{kind}:{next(each for each in (path, *path.parents) if os.path.exists(each))}"

    def reaches(self, host: access.Host) -> bool:
        return not self._confinement or any(rule.covers(host) for rule in self._confinement.hosts)

    def record(self, entry: str) -> None:
        if entry not in self.blocked:
            self.blocked.append(entry)
            self.on_blocked(entry)

    def newly_blocked_hosts(self) -> list[str]:
        """One entry for each connection that the proxy has refused since the last call."""
        if not (self._confinement and self._confinement.log.exists()):
            return []
        with self._confinement.log.open("rb") as log:
            log.seek(self._log_read)
            lines = [line for line in log if line.endswith(b"\n")]
        self._log_read += sum(map(len, lines))
        entries = [os.fsdecode(line).strip() for line in lines]
        for path in access.targets(entries, "edit"):  # settings that the launcher has renamed
            self.record(f"edit:{path}")
        return [entry for entry in entries if entry.startswith("fetch:")]

    def record_blocked_hosts(self) -> None:
        for entry in self.newly_blocked_hosts():
            self.record(entry)

    def record_blocked_paths(self, output: str) -> None:
        """The kernel reports no blocked path, so they are taken from a command's complaints."""
        for line in output[-_MAX_OUTPUT_SEARCHED:].splitlines() if self._confinement else ():
            if complaint := _COMPLAINT.search(line):
                kind = "edit" if complaint["edit"] or _WRITING.search(line) else "read"
                paths = _PATH.findall(_SHELLS_PREFIX.sub("", line).replace("\0", " "))
                names_program = len(paths) > 1 and line.startswith(f"{paths[0]}:")
                for found in paths[names_program:5]:
                    if entry := self.lacks(kind, Path(os.path.normpath(found.rstrip(".")))):
                        self.record(entry)

    def _allow(self) -> list[str]:
        """A granted path counts only as the owner saw it, not once it has become a link."""
        granted = [
            entry
            for entry in self._claim.mission.access
            if entry.startswith("fetch:")
            or os.path.realpath(path := entry.partition(":")[2]) == os.path.normpath(path)
        ]
        return [*self._claim.node.worker_of(self._claim.attempt).allow, *granted]
