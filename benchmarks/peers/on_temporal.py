"""A node is a child workflow and a round is a local activity, on a development server.

That server keeps its state in SQLite, with every commit synced. It says little of a cluster.
"""

import asyncio
import socket
import subprocess
import tempfile
from contextlib import asynccontextmanager, contextmanager, suppress
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from benchmarks.harness import until
from benchmarks.peers.work import AT_ONCE, join, split
from tests.support.tools import program

TUNING = {
    "frontend.enableServerVersionCheck": "false",
    "history.transferProcessorMaxPollRPS": 10_000,  # or each hop in the server waits some 50 ms
    "matching.numTaskqueueReadPartitions": 1,
    "matching.numTaskqueueWritePartitions": 1,
    "system.enableActivityEagerExecution": "true",
}


@activity.defn
async def first_round(part):
    return split(part)


@activity.defn
async def second_round(name, results):
    return join(name, results)


def _locally(round, *arguments):
    limit = timedelta(seconds=30)
    return workflow.execute_local_activity(round, args=arguments, start_to_close_timeout=limit)


@workflow.defn
class Node:
    @workflow.run
    async def run(self, part):
        parts = await _locally(first_round, part)
        children = [workflow.execute_child_workflow(Node.run, each, id=each[0]) for each in parts]
        results = await asyncio.gather(*children)
        return await _locally(second_round, part[0], results) if results else 1


@contextmanager
def _server(folder):
    def listens():
        if server.poll() is not None:
            raise RuntimeError(f"Temporal's server ended with status {server.returncode}.")
        with socket.socket() as caller:
            return caller.connect_ex(("127.0.0.1", port)) == 0

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = [program("temporal", conda=["temporalio-cli=1.7.0"]), "server", "start-dev"]
    words += ["--headless", "--log-level=never", "--disable-config-env", "--disable-config-file"]
    words += ["--ip=127.0.0.1", f"--port={port}", f"--db-filename={folder}/state"]
    words += [f"--sqlite-pragma={each}" for each in ("journal_mode=WAL", "synchronous=FULL")]
    words += [f"--dynamic-config-value={name}={value}" for name, value in TUNING.items()]
    environment = {"HOME": folder, "TEMPORAL_VERSION_CHECK_DISABLED": "1"}
    with subprocess.Popen(words, env=environment, stdout=subprocess.DEVNULL) as server:
        try:
            until(listens)
            yield f"127.0.0.1:{port}"
        finally:
            server.kill()


async def _connect(address):
    """The server listens a moment before it is healthy."""
    for _ in range(100):
        with suppress(RuntimeError):
            return await Client.connect(address)
        await asyncio.sleep(0.1)
    return await Client.connect(address)


@asynccontextmanager
async def running(_):
    async def grow(root):
        return await client.execute_workflow(
            Node.run, list(root), id=root.name, task_queue="tree", request_eager_start=True
        )

    with tempfile.TemporaryDirectory() as folder, _server(folder) as address:
        client = await _connect(address)
        async with Worker(
            client,
            task_queue="tree",
            workflows=[Node],
            activities=[first_round, second_round],
            workflow_runner=UnsandboxedWorkflowRunner(),
            max_cached_workflows=2_000,
            max_concurrent_local_activities=AT_ONCE,
            max_concurrent_workflow_task_polls=16,
        ):
            yield grow
