"""A worker's calls to its engine over HTTP, on the standard library so that they start at once."""

import http.client
import json
import os
from typing import Any, Self
from urllib.parse import quote, urlsplit

from mission_es.domain.refusal import Refusal

_ANSWER_LIMIT_SECONDS = 3600  # an answer waits for its commit, also while the database is away


class TaskClient:
    """Every call raises a `Refusal` unless the engine accepted it. No proxy sees the token."""

    def __init__(self, url: str, token: str) -> None:
        self._url = urlsplit(url)
        self._token = token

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

    def ask(self, question: str, assumption: str) -> dict[str, Any]:
        return self.call("POST", "/ask", {"question": question, "assumption": assumption})

    def call(self, method: str, path: str, body: object = None) -> dict[str, Any]:
        """Any request below `/v1/task`."""
        secure = self._url.scheme == "https"
        connect = http.client.HTTPSConnection if secure else http.client.HTTPConnection
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        content = None if body is None else json.dumps(body).encode()
        try:
            connection = connect(self._url.netloc, timeout=_ANSWER_LIMIT_SECONDS)
            try:
                target = f"{self._url.path.rstrip('/')}/v1/task{path}"
                connection.request(method, target, content, headers)
                response = connection.getresponse()
                answer: dict[str, Any] = json.loads(response.read() or "{}")
            finally:
                connection.close()
        except (OSError, http.client.HTTPException, json.JSONDecodeError) as error:
            message = f"The engine at {self._url.geturl()} gave no answer: {error}."
            raise Refusal("store-unavailable", message) from None
        if response.status >= 300:
            detail = answer.get("detail") or f"The engine answered {response.status}."
            raise Refusal(answer.get("code", "bad-input"), str(detail))
        return answer
