"""Keep the machine from going to sleep while missions are under way, where the system offers it."""

import asyncio
import shutil
from collections.abc import Callable
from contextlib import suppress

INTERVAL_S = 5.0
# Each command prevents sleep for as long as its `cat` runs. `cat` exits when its standard input
# closes, so the machine can sleep again even if the engine is killed.
_COMMANDS = (
    ("caffeinate", "-i", "cat"),
    ("systemd-inhibit", "--what=idle:sleep", "--who=mission", "--why=A mission is running", "cat"),
    # Without a login at the machine itself, polkit may allow only this.
    ("systemd-inhibit", "--what=idle", "--who=mission", "--why=A mission is running", "cat"),
)


async def keep_awake(has_work: Callable[[], bool]) -> None:
    """Prevent sleep whenever `has_work()`. Runs until cancelled, or until every command failed."""
    for program, *arguments in _COMMANDS:
        if path := shutil.which(program):
            with suppress(OSError):
                while await _hold([path, *arguments], has_work):
                    pass


async def _hold(command: list[str], has_work: Callable[[], bool]) -> bool:
    """Wait for work, and run the command until that is over. False if it ended by itself."""
    await asyncio.sleep(INTERVAL_S)
    if not has_work():
        return True
    nowhere = asyncio.subprocess.DEVNULL
    process = await asyncio.create_subprocess_exec(
        *command,
        stdin=asyncio.subprocess.PIPE,
        stdout=nowhere,
        stderr=nowhere,
        start_new_session=True,  # with no terminal, polkit can't ask for a password
    )
    assert process.stdin
    try:
        while has_work() and process.returncode is None:
            await asyncio.sleep(INTERVAL_S)
        return process.returncode is None
    finally:
        process.stdin.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), 1)
