"""The HTTP client with which a worker's process calls the engine's worker API, `/v1/task`."""

import os
from typing import Any, Self
from urllib.parse import quote

from mission_es.domain.refusal import Refusal
from mission_es.http_client import Client


class TaskClient:
    """Every call raises a `Refusal` unless the engine accepted it."""

    def __init__(self, url: str, token: str) -> None:
        self._client = Client(url, token)

    @classmethod
    def from_environment(cls) -> Self:
        url, token = os.environ.get("MISSION_URL"), os.environ.get("MISSION_TOKEN")
        if not url or not token:
            raise Refusal(
                "not-owner",
                "Only a running worker has a task, and MISSION_URL and MISSION_TOKEN are not set.",
            )
        return cls(url, token)

    def task(self) -> dict[str, Any]:
        return self.call("GET", "")

    def read(self, node: str) -> dict[str, Any]:
        return self.call("GET", f"/nodes/{quote(node, safe='', errors='replace')}")

    def note(self, analysis: str) -> dict[str, Any]:
        return self.call("POST", "/note", {"analysis": analysis})

    def decompose(self, children: object, analysis: str | None = None) -> dict[str, Any]:
        return self.call("POST", "/decompose", {"children": children, "analysis": analysis})

    def submit(self, result: str) -> dict[str, Any]:
        return self.call("POST", "/submit", {"result": result})

    def give_up(self, reason: str) -> dict[str, Any]:
        return self.call("POST", "/give-up", {"reason": reason})

    def call(self, method: str, path: str, body: object = None) -> dict[str, Any]:
        """Any request below `/v1/task`."""
        answer: dict[str, Any] = self._client.call(method, f"/v1/task{path}", body)
        return answer
