"""What the built-in workers arrange for a round before its worker starts."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from mission_es.domain.requests import Child

if TYPE_CHECKING:
    from mission_es.workspace.private_copy import PrivateCopy


@dataclass(slots=True)
class RoundSetup:
    """Reached as `claim.setup`. It lives in memory only, and a restart begins with the defaults."""

    directory: str
    """Where the worker works: the mission's directory, or the same place in a copy."""
    copy: PrivateCopy | None = None
    """The private copy that `directory` is in, if the mission has a branch."""
    remarks: str | None = None
    """Text that is appended to the prompt, such as the merge conflicts to resolve."""
    machine: str | None = None
    """The machine of the Ray cluster that the worker was placed on."""
    suffix: str = ""
    """Sets apart the transcript and the processes of work that runs beside the round."""
    mask: Callable[[str], str] | None = None
    """Hides the secrets of the worker's environment in whatever it asks to have recorded."""
    is_unchanged: Callable[[], bool] | None = None
    """For a root agent with no branch: whether its directory is as it was found. It blocks."""
    write_back: Callable[[], Awaitable[None]] | None = None
    """In a synced copy: brings the work so far to the owner's directory, or raises a `Refusal`."""

    def masked(self, text: Any) -> Any:
        """Anything but text is passed through, for the domain to refuse."""
        return self.mask(text) if self.mask and isinstance(text, str) else text

    def masked_child(self, child: Child) -> Child:
        """Every text is masked, `after` too, so that it still matches the masked titles."""
        changes: dict[str, Any] = {}
        for name in ("title", "description", "context", "unit", "after", "profile"):
            if not (given := getattr(child, name)):
                continue
            many = isinstance(given, (list, tuple))
            masked = type(given)(map(self.masked, given)) if many else self.masked(given)
            if masked != given:
                changes[name] = masked
        return replace(child, **changes) if changes else child
