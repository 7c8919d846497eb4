"""Waiting for, and on, real processes."""

import asyncio
import inspect

import psutil


async def until(condition, limit_seconds=30):
    """Wait for something that sends no signal of its own, and return its value."""
    async with asyncio.timeout(limit_seconds):
        while True:
            value = condition()
            if value := await value if inspect.isawaitable(value) else value:
                return value
            await asyncio.sleep(0.01)


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def pids_in(path, count=1):
    """Wait until processes have written `count` pids to a file, and return them."""
    await until(lambda: path.exists() and len(path.read_text().split()) >= count)
    return [int(word) for word in path.read_text().split()]
