"""The client's side of one conversation with an agent, over the Agent Client Protocol (ACP)."""

import asyncio
from contextlib import suppress
from typing import Any

from mission_es.workers.agents.json_rpc import Connection, Handler, RequestError
from mission_es.workers.agents.outages import describe
from mission_es.workers.agents.transport import AgentTransport, Json, get_in, listed

PROTOCOL_VERSION = 1
MAX_MODELS_LISTED = 12
STEERING_LIMIT_S = 10


class AgentUnusable(Exception):
    """The agent can't do what the round needs. The message is a sentence."""


class Session:
    """Requests raise `RequestError` for an agent's error, and `ConnectionError` once it is gone."""

    def __init__(self, transport: AgentTransport, handler: Handler) -> None:
        self._connection = Connection(transport, handler)
        self._initialize_response: Any = None
        self._session_response: Any = None
        self.id = ""

    async def close(self) -> None:
        await self._connection.close()

    async def initialize(self) -> None:
        """Send ACP's `initialize`, and check the agent's version of the protocol."""
        self._initialize_response = await self._connection.request(
            "initialize",
            {
                "protocolVersion": PROTOCOL_VERSION,
                "clientCapabilities": {"session": {"notices": {}, "tokenUsage": {}}},
            },
        )
        if (version := get_in(self._initialize_response, "protocolVersion")) != PROTOCOL_VERSION:
            raise AgentUnusable(
                f"It speaks version {version!r:.20} of ACP, not {PROTOCOL_VERSION}."
            )

    @property
    def release(self) -> str:
        """The agent's name and version, as it gives them."""
        about = get_in(self._initialize_response, "agentInfo")
        words = (get_in(about, "title") or get_in(about, "name"), get_in(about, "version"))
        return " ".join(str(word) for word in words if word)

    @property
    def speaks_http(self) -> bool:
        return bool(
            get_in(self._initialize_response, "agentCapabilities", "mcpCapabilities", "http")
        )

    async def open(
        self, conversation: str | None, directory: str, servers: list[Json], meta: Json
    ) -> None:
        """Resume the conversation with this id, or begin a new one if it is None."""
        params: Json = {"cwd": directory, "mcpServers": servers, "_meta": meta}
        can = get_in(self._initialize_response, "agentCapabilities")
        if conversation is None:
            method = "session/new"
        elif get_in(can, "sessionCapabilities", "resume") is not None:
            method = "session/resume"
        elif get_in(can, "loadSession"):
            method = "session/load"
        else:
            raise AgentUnusable("This agent can't continue a conversation.")
        params |= {"sessionId": conversation} if conversation else {}
        self._session_response = await self._connection.request(method, params)
        self.id = conversation or get_in(self._session_response, "sessionId")
        if not isinstance(self.id, str) or not 0 < len(self.id) < 1_000:
            raise AgentUnusable("It gave its conversation no usable id.")

    async def set_mode(self, mode: str) -> None:
        await self.request("session/set_mode", modeId=mode)

    async def set_title(self, title: str) -> None:
        with suppress(RequestError):  # older releases lack it
            await self.request("session/set_title", title=title)

    async def set_model(self, model: str) -> None:
        options = listed(get_in(self._session_response, "configOptions"))
        option = next((each for each in options if get_in(each, "category") == "model"), None)
        if option is None:
            raise AgentUnusable(
                "It offers no choice of model; name the model in the profile's args."
            )
        try:
            method = "session/set_config_option"
            await self.request(method, configId=option.get("id"), value=model)
        except RequestError as error:
            entries = listed(option.get("options"))
            groups = (listed(get_in(entry, "options")) or [entry] for entry in entries)
            offered = [str(get_in(choice, "value")) for group in groups for choice in group]
            more = " and others" * (len(offered) > MAX_MODELS_LISTED)
            raise AgentUnusable(
                f"It refused the model {model} ({describe(error)}); "
                f"it offers {', '.join(offered[:MAX_MODELS_LISTED])}{more}."
            ) from None

    async def prompt(self, text: str) -> Any:
        """Returns when the turn ends."""
        return await self.request("session/prompt", prompt=_blocks(text))

    async def steer(self, text: str) -> bool:
        """Whether the agent took the text into its running turn."""
        if get_in(self._initialize_response, "_meta", "steering", "supported"):
            idle = {"steering": {"idleBehavior": "promptRequired"}}
            with suppress(RequestError, ConnectionError, TimeoutError):
                # Awaited in this task, not in a new one, so that the caller resumes before any
                # update that follows the answer is handled.
                async with asyncio.timeout(STEERING_LIMIT_S):
                    prompt = _blocks(text)
                    answer = await self.request("_session/steering", prompt=prompt, _meta=idle)
                return bool(get_in(answer, "outcome") == "injected")
        return False

    async def cancel(self) -> None:
        with suppress(ConnectionError):
            await self._connection.notify("session/cancel", {"sessionId": self.id})

    async def request(self, method: str, **params: Any) -> Any:
        return await self._connection.request(method, {"sessionId": self.id, **params})


def _blocks(text: str) -> list[Json]:
    return [{"type": "text", "text": text}]
