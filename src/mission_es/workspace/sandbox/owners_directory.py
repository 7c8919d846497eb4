"""The owner's own directory, as a confined process that works in place gets it."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from mission_es.config import project
from mission_es.config.private_files import atomic_write
from mission_es.domain import access
from mission_es.workspace import ignored
from mission_es.workspace.mounts import Mount
from mission_es.workspace.sandbox import in_place, secret_files
from mission_es.workspace.sandbox.machine import MissionMachine


class OwnersDirectory:
    """It blocks. `closing` is closed when the process has ended."""

    def __init__(
        self, machine: MissionMachine, top: Path, allow: Sequence[str], closing: ExitStack
    ) -> None:
        self._machine, self._top = machine, top
        self._editable = {top / path for path in access.targets(allow, "edit")}
        settings = {top / name for name in in_place.SETTINGS} - self._editable
        self.protected = in_place.look(map(str, settings))
        searched = machine.repository.resolve() if machine.around_directory else top
        known = machine.secret_files.before_worker(searched)
        closing.callback(machine.secret_files.after_worker)
        self.hidden = secret_files.not_allowed(known, top, allow)
        if not machine.support.bubblewrap and (
            problem := secret_files.problem_without_mounts(self.hidden, top)
        ):
            raise OSError(problem)

    def mounts(self) -> Iterator[Mount]:
        top = self._top
        checkouts = [top, *(each for each in self._checkouts() if each.resolve() == each)]
        # A mount point can't be renamed, so no worker can put a link or a copy in a checkout's way.
        on_the_way = {d for each in checkouts for d in (each, *each.parents) if top in d.parents}
        yield Mount("write", top, top)
        yield from (Mount("write", each, each) for each in on_the_way if each.is_dir())
        yield from self._machine.around_directory
        # All of `.git`, since git replaces its files by renaming, which would end a mount on one.
        owners = {each / name for each in checkouts for name in (".git", *in_place.SETTINGS)}
        for path in owners - self._editable:
            if path.exists() and not path.is_symlink():
                yield Mount("read", path, path)
        for path in self.hidden:
            if path.is_file() or path.is_socket():
                yield Mount("hide", path, path)

    def _checkouts(self) -> list[Path]:
        """The owner's, from before the first round. Those of workers and builds stay theirs."""
        top, record = self._top, self._machine.private / "checkouts.json"
        if not record.exists():
            owners = [
                str(each)
                for each in project.checkouts(top)
                if (each / ".git").is_file()  # a submodule, wherever it is
                or ignored.kind_of(str(each.relative_to(top)), each) == "other"
            ]
            with atomic_write(record) as draft:
                draft.write_text(json.dumps(owners))
        return [*map(Path, json.loads(record.read_bytes()))]
