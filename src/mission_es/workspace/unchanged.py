"""Whether a mission that has no branch has left its directory as it was."""

import os
from contextlib import suppress

from mission_es.workspace.ignored import TOOL_CACHES

MAX_ENTRIES = 200_000


def is_unchanged(directory: str, since_ms: int) -> bool:
    """False if that can't be told. A deletion shows in the change time of its directory."""
    pending, seen, since_ns = [directory], 0, since_ms * 10**6
    with suppress(OSError):
        if os.stat(directory).st_ctime_ns > since_ns:
            return False
        while pending and seen < MAX_ENTRIES:
            with os.scandir(pending.pop()) as entries:
                for entry in entries:
                    if entry.name == ".git" or entry.name in TOOL_CACHES:
                        continue
                    if entry.stat(follow_symlinks=False).st_ctime_ns > since_ns:
                        return False
                    seen += 1
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
        return not pending
    return False
