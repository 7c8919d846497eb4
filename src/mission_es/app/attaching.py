"""Handing a node to the owner at a terminal, until the program there exits."""

import asyncio
import os
import shutil

from mission_es.app.creation import ISOLABLE_KINDS
from mission_es.domain import events as e
from mission_es.domain.commands import Attach, Interface
from mission_es.domain.refusal import Refusal
from mission_es.domain.scheduling import admission
from mission_es.domain.state import Node
from mission_es.engine.owner_commands import OwnerCommands
from mission_es.workers.attached import Attachment, attachments

MAX_QUEUED_S = 30
"""How long the owner waits for a node that something keeps in the queue."""


async def attach(
    engine: OwnerCommands,
    id: str,
    terminal: str,
    shell: str,
    shell_only: bool,
    term: str,
    via: Interface,
) -> None:
    node = await engine.find(id)
    if node.worker.kind not in ISOLABLE_KINDS:
        raise Refusal("no-worker", f"Node {node.id} works in the engine's own process.")
    if node in attachments:
        raise Refusal("not-dispatchable", f"Somebody is attached to node {node.id} already.")
    program = shutil.which(shell) or "/bin/sh"
    attachment = attachments[node] = Attachment(_open(terminal), program, shell_only, term)
    try:
        number = len(node.attempts) + 1
        await engine.execute(Attach(node.id, via=via))
        await _until_over(engine, node, number)
    finally:
        del attachments[node]
        os.close(attachment.terminal)
    if not attachment.began.is_set():
        ending = node.attempts[-1].ending if len(node.attempts) >= number else None
        seen = ending.evidence if isinstance(ending, e.Reclaimed) else None
        cause = (seen and seen.error) or f"See `mission why {node.id}`."
        raise Refusal("not-dispatchable", f"Node {node.id} could not be opened. {cause}")


def _open(terminal: str) -> int:
    try:
        descriptor = os.open(terminal, os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK)
    except (OSError, ValueError):
        raise Refusal("bad-input", f"The terminal {terminal!r:.80} can't be opened.") from None
    if not os.isatty(descriptor):
        os.close(descriptor)
        raise Refusal("bad-input", f"{terminal!r:.80} is not a terminal.")
    return descriptor


async def _until_over(engine: OwnerCommands, node: Node, number: int) -> None:
    """Until the attempt of that number has ended, and so its work is saved."""
    runtime, mission = engine.runtime, node.mission

    def has_left_the_queue(_: object) -> bool:
        return len(node.attempts) >= number or node.terminal

    try:
        async with asyncio.timeout(MAX_QUEUED_S):
            while not has_left_the_queue(mission):
                await runtime.until(mission, has_left_the_queue)
    except TimeoutError:
        waiting = admission.waiting_for(runtime.world, node, runtime.journal.now())
        cause = admission.in_words(waiting) if waiting else "it is still queued"
        raise Refusal("not-dispatchable", f"Node {node.id} can't be opened yet: {cause}.") from None
    for attempt in node.attempts[number - 1 : number]:
        while attempt.alive:
            await runtime.until(mission, lambda _: not attempt.alive)  # noqa: B023
    await engine.once_committed(None)
