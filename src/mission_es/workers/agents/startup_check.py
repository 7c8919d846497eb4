"""Whether an agent starts. No prompt is sent, so no model is called."""

import asyncio
import os
import tempfile
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mission_es.domain.refusal import Refusal
from mission_es.processes.output import OutputTail
from mission_es.processes.processes import ProcessTree
from mission_es.processes.tree import StartError
from mission_es.workers.agents.json_rpc import METHOD_NOT_FOUND, RequestError
from mission_es.workers.agents.launch import Launch
from mission_es.workers.agents.outages import describe
from mission_es.workers.agents.presets import Agent
from mission_es.workers.agents.session import AgentUnusable, Session
from mission_es.workers.agents.transport import AgentTransport

_STDERR_BYTES = 1 << 20


async def try_start(agent: Agent, env: Mapping[str, str] = os.environ, limit_s: float = 60) -> str:
    """The name and version that the agent gives, or a `Refusal` that says what went wrong."""
    with tempfile.TemporaryDirectory() as directory:
        launch = Launch(agent, env, Path(directory))
        try:
            async with await ProcessTree.start(
                launch.command, cwd=directory, env=launch.env, marker=uuid.uuid4().hex
            ) as tree:
                return await _open(launch, tree, directory, limit_s)
        except (StartError, AgentUnusable) as error:
            reason = launch.secrets().mask(str(error))
    raise Refusal("no-worker", f"The agent {agent.name} does not start. {reason}")


async def _open(launch: Launch, tree: ProcessTree, directory: str, limit_s: float) -> str:
    session = Session(AgentTransport(tree.stdout, tree.stdin, lambda _: None), _ignore)
    try:
        async with asyncio.timeout(limit_s):
            await session.initialize()
            await session.open(None, directory, [], launch.session_meta(cost_left=None))
            if launch.model:
                await session.set_model(launch.model)
        return session.release or launch.agent.name
    except TimeoutError:
        raise AgentUnusable(f"It did not answer within {limit_s:g} s.") from None
    except RequestError as error:
        raise AgentUnusable(f"It said: {describe(error)}") from None
    except ConnectionError:
        ending, tail = await tree.end(patience_s=1), OutputTail()
        said = (await tree.stderr.read(_STDERR_BYTES)).decode(errors="replace")
        tail.add(launch.secrets().mask(said))
        line = tail.error or tail.last_line
        raise AgentUnusable(f"It {ending}: {line}" if line else f"It {ending}.") from None
    finally:
        await session.close()


async def _ignore(method: str, params: Any, is_notification: bool) -> None:
    if not is_notification:
        raise RequestError(METHOD_NOT_FOUND, "Method not found")
