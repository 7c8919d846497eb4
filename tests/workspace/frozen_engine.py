"""An engine that runs one mission, and freezes just before its Nth call of a function."""

import asyncio
import itertools
import json
import pkgutil
import signal
import sys

from mission_es import Engine


def freeze_at(target, number):
    holder, _, name = target.rpartition(".")
    owner, calls = pkgutil.resolve_name(f"mission_es.workspace.{holder}"), itertools.count(1)
    original = getattr(owner, name)

    def freezing(*arguments):
        if next(calls) == number:
            signal.raise_signal(signal.SIGSTOP)
        return original(*arguments)

    setattr(owner, name, freezing)


async def main(url, command, settings):
    async with Engine(url, cooldown=0, memory_floor=0, **json.loads(settings)) as engine:
        await (await engine.create("root", "Do it", command=command)).wait()


if __name__ == "__main__":
    freeze_at(sys.argv[1], int(sys.argv[2]))
    asyncio.run(main(*sys.argv[3:]))
