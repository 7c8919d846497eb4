"""The owner's own directory, as a confined process that works in place gets it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from mission_es.domain import access
from mission_es.workspace.files import read_text
from mission_es.workspace.mounts import Mount
from mission_es.workspace.placing import write_afresh
from mission_es.workspace.sandbox import in_place, secret_files
from mission_es.workspace.sandbox.machine import MissionMachine
from mission_es.workspace.secret_patterns import holds_secret, without_logins


class OwnersDirectory:
    """It blocks. `closing` is closed when the process has ended."""

    def __init__(
        self, machine: MissionMachine, allow: Sequence[str], scratch: Path, closing: ExitStack
    ) -> None:
        self._machine, self._allow, self._scratch = machine, allow, scratch
        self._top = top = Path(machine.created.directory).resolve()
        self._readable = machine.repository.resolve() if machine.around_directory else top
        self._editable = {top / path for path in access.targets(allow, "edit")}
        settings = {top / name for name in in_place.SETTINGS} - self._editable
        self.guarded = in_place.Guarded(in_place.look(map(str, settings)), str(scratch / "hidden"))
        self._hidden: list[Path] = []
        self.hide_secrets()
        closing.enter_context(machine.secret_files.worker_running())
        if not machine.support.bubblewrap and (
            problem := secret_files.problem_without_mounts(self._hidden, top)
        ):
            raise OSError(problem)

    def hide_secrets(self) -> None:
        """List those that are new for the watcher, which covers them while the process runs."""
        known = self._machine.secret_files.known(self._readable)
        new = {*secret_files.not_allowed(known, self._top, self._allow)} - {*self._hidden}
        self._hidden += sorted(new)
        with open(self.guarded.list_of_hidden, "ab") as file:
            file.write(b"".join(os.fsencode(path) + b"\0" for path in new))

    def mounts(self) -> Iterator[Mount]:
        yield Mount("write", self._top, self._top)
        yield from self._machine.around_directory
        # All of `.git`, since git replaces its files by renaming, which would end a mount on one.
        for path in {self._top / name for name in (".git", *in_place.SETTINGS)} - self._editable:
            if path.exists() and not path.is_symlink():
                yield Mount("read", path, path)
        yield from self._git_settings()
        for path in self._hidden:
            if path.is_file() or path.is_socket():
                yield Mount("hide", path, path)

    def _git_settings(self) -> Iterator[Mount]:
        """A remote's address may hold a login. Git would not start with the whole file hidden."""
        settings = self._readable / ".git/config"
        if secret_files.not_allowed([settings], self._top, self._allow):
            text = read_text(settings.parent, settings.name, secret_files.MAX_BYTES_READ)
            if holds_secret(text):
                write_afresh(self._scratch, "git-config", os.fsencode(without_logins(text)))
                yield Mount("read", self._scratch / "git-config", settings)
