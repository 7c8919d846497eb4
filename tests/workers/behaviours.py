"""One worker in four kinds. A node's title says what it does, and its description with what.

Run as a script it is a command worker that speaks plain HTTP, and shares no code with the host.
"""

import asyncio
import json
import os
import sys
import time
import urllib.request
from dataclasses import asdict
from types import SimpleNamespace

from mission_es import Child, GiveUp, Split


def behave(task):
    """Yields notes to make and seconds to sleep, and returns the answer."""
    match task.title:
        case "echo":
            return task.description
        case "describe":
            return json.dumps([task.id, task.depth, task.attempt, task.prompt])
        case "gather" if task.children:
            return json.dumps([[each.title, each.status, each.result] for each in task.children])
        case "gather":
            return Split("Two parts.", [Child("echo", "x" * 5000), Child("quit", "too hard")])
        case "overreach":
            return Split("Many parts.", [Child("echo", str(n)) for n in range(7)])
        case "quit":
            return GiveUp(task.description)
        case "stumble" if task.attempt == 1:
            yield "The floor is wet."
            raise KeyError("slipped")
        case "stumble":
            return task.notes[0]
        case "toil":
            for _ in range(round(float(task.description) / 0.05)):
                task.progress()
                yield 0.05
            return "toiled"
        case "freeze" if task.attempt == 1:
            yield float(task.description)
            return "too late"
        case "freeze":
            return "thawed"


def plain(task):
    steps = behave(task)
    while True:
        try:
            step = next(steps)
        except StopIteration as end:
            return end.value
        task.note(step) if isinstance(step, str) else time.sleep(step)


async def coroutine(task):
    steps = behave(task)
    while True:
        try:
            step = next(steps)
        except StopIteration as end:
            return end.value
        await (task.note(step) if isinstance(step, str) else asyncio.sleep(step))


def call(path, **body):
    request = urllib.request.Request(
        f"{os.environ['MISSION_URL']}/v1/task{path}",
        json.dumps(body).encode() if body else None,
        {"Authorization": f"Bearer {os.environ['MISSION_TOKEN']}"},
    )
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            return json.load(answer, object_hook=lambda fields: SimpleNamespace(**fields))
    except urllib.error.HTTPError as refusal:
        sys.exit(f"error: {json.load(refusal)['detail']}")


if __name__ == "__main__":
    task = call("")
    task.prompt = sys.stdin.read()
    task.progress = lambda: print(".", end="", flush=True)
    task.note = lambda analysis: call("/note", analysis=analysis)
    match plain(task):
        case Split(analysis, children):
            call("/note", analysis=analysis)
            call("/decompose", children=[asdict(child) for child in children])
        case GiveUp(reason):
            call("/give-up", reason=reason)
        case str(result):
            call("/submit", result=result)
