"""A node is a run of a graph that sends its children to itself, with synchronous checkpoints.

LangGraph's limit holds within one run, so there is none of 64.
"""

from contextlib import asynccontextmanager
from operator import add
from typing import Annotated, TypedDict

from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph import END, StateGraph
from langgraph.types import Send
from langsmith import tracing_context
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool

from benchmarks.peers.work import join, split

CONNECTIONS = 16


class State(TypedDict):
    part: list
    parts: list
    below: Annotated[list, add]
    result: int


async def first_round(state):
    parts = [list(part) for part in split(state["part"])]
    return {"parts": parts} if parts else {"parts": [], "result": 1}


async def hand_down(state):
    return [Send("descend", {"part": part}) for part in state["parts"]] or END


async def descend(state):
    return {"below": [(await INNER.ainvoke(state))["result"]]}


async def second_round(state):
    return {"result": join(state["part"][0], state["below"])}


GRAPH = StateGraph(State).add_node(first_round).add_sequence([descend, second_round])
GRAPH.set_entry_point("first_round").add_conditional_edges("first_round", hand_down)
INNER = GRAPH.compile()  # takes its checkpointer from the run that calls it


@asynccontextmanager
async def running(url):
    async def grow(root):
        thread = {"configurable": {"thread_id": root.name}}
        with tracing_context(enabled=False):
            return (await outer.ainvoke({"part": list(root)}, thread, durability="sync"))["result"]

    each = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
    async with AsyncConnectionPool(url, min_size=CONNECTIONS, kwargs=each, open=False) as pool:
        await pool.wait()
        checkpoints = AsyncPostgresSaver(pool)
        await checkpoints.setup()
        outer = GRAPH.compile(checkpointer=checkpoints)
        yield grow
