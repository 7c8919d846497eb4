"""JSON-RPC in both directions, which is all that the engine needs to speak to an agent.

The protocol's SDK has this too, but takes half a second to load, which every first model call
would wait for.
"""

import asyncio
import itertools
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from mission_es.engine.journal import log
from mission_es.workers.agents.transport import AgentTransport, Json, get_in

METHOD_NOT_FOUND = -32601
INTERNAL_ERROR = -32603

Handler = Callable[[str, Any, bool], Awaitable[Any]]
"""Takes a method, its parameters, and whether it is a notification."""


class RequestError(Exception):
    """The error with which a request is answered."""

    def __init__(self, code: int, message: str, data: Any = None) -> None:
        super().__init__(message)
        self.code, self.data = code, data


class Connection:
    """Notifications are handled in order, and must not wait. Each request gets a task."""

    def __init__(self, transport: AgentTransport, handler: Handler) -> None:
        self._transport, self._handler = transport, handler
        self._ids = itertools.count()
        self._awaited: dict[int, asyncio.Future[Json | None]] = {}
        self._answering: set[asyncio.Task[None]] = set()
        self._receiving = asyncio.create_task(self._receive())

    async def request(self, method: str, params: Json) -> Any:
        """Raises `RequestError` for the agent's error, and `ConnectionError` once it is gone."""
        id = next(self._ids)
        response = self._awaited[id] = asyncio.get_running_loop().create_future()
        try:
            await self._send(id=id, method=method, params=params)
            message = await response
        finally:
            del self._awaited[id]
        if message is None:
            raise ConnectionError("The agent's output is closed.")
        if "result" in message or "error" not in message:
            return message.get("result")
        code, text, data = (get_in(message, "error", key) for key in ("code", "message", "data"))
        code = code if isinstance(code, int) else INTERNAL_ERROR
        raise RequestError(code, str(text or "Error"), data)

    async def notify(self, method: str, params: Json) -> None:
        await self._send(method=method, params=params)

    async def close(self) -> None:
        tasks = [self._receiving, *self._answering]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _send(self, **message: Any) -> None:
        if self._receiving.done():
            raise ConnectionError("The agent's output is closed.")
        await self._transport.send({"jsonrpc": "2.0", **message})

    async def _receive(self) -> None:
        try:
            while (message := await self._transport.receive()) is not None:
                await self._dispatch(message)
                await asyncio.sleep(0)  # whoever waited for this goes on before the next is read
        finally:
            for response in self._awaited.values():
                if not response.done():
                    response.set_result(None)

    async def _dispatch(self, message: Json) -> None:
        id = message.get("id")
        if message.get("method") is None:
            response = self._awaited.get(id) if type(id) is int else None
            if response and not response.done():
                response.set_result(message)
        elif "id" in message:
            self._answering.add(task := asyncio.create_task(self._answer(message)))
            task.add_done_callback(self._answering.discard)
        else:
            await self._handle(message)

    async def _answer(self, request: Json) -> None:
        outcome = await self._handle(request)
        with suppress(ConnectionError):
            await self._send(id=request["id"], **outcome)

    async def _handle(self, message: Json) -> Json:
        method, params = str(message["method"]), message.get("params")
        try:
            return {"result": await self._handler(method, params, "id" not in message)}
        except RequestError as error:
            return {"error": {"code": error.code, "message": str(error)}}
        except Exception:
            log.exception("An agent's message %.100r could not be handled.", method)
            return {"error": {"code": INTERNAL_ERROR, "message": "Internal error"}}
