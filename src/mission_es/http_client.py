"""Calls to an engine over HTTP, on the standard library so that a command starts at once."""

import http.client
import json
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any
from urllib.parse import urlencode, urlsplit

from mission_es.domain.refusal import Refusal

ANSWER_LIMIT_S = 3_600
"""The timeout is long because the engine answers only after a commit, even during an outage."""


class NoAnswer(Refusal):
    """The request may or may not have arrived."""


class Client:
    """Every call raises a `Refusal` unless the engine accepted it. Proxies are never used."""

    def __init__(self, url: str, token: str, headers: Mapping[str, str] | None = None) -> None:
        self.url = url
        self._token, self._headers = token, headers or {}

    def call(
        self,
        method: str,
        path: str,
        body: object = None,
        query: Mapping[str, object] | None = None,
        headers: Mapping[str, str] | None = None,
        timeout_s: float | None = ANSWER_LIMIT_S,
    ) -> Any:
        """A `body` of bytes is sent as it is, and any other as JSON."""
        with self._request(method, path, body, query, headers, timeout_s) as response:
            return json.loads(response.read() or "null")

    def lines(self, path: str, query: Mapping[str, object] | None = None) -> Iterator[bytes]:
        with self._request("GET", path, None, query, None) as response:
            yield from response

    @contextmanager
    def _request(
        self,
        method: str,
        path: str,
        body: object,
        query: Mapping[str, object] | None,
        headers: Mapping[str, str] | None,
        timeout_s: float | None = ANSWER_LIMIT_S,
    ) -> Iterator[http.client.HTTPResponse]:
        given = {name: value for name, value in (query or {}).items() if value is not None}
        path += f"?{urlencode(given, doseq=True, errors='replace')}" if given else ""
        raw = isinstance(body, bytes)
        content = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        sent = {
            "Authorization": f"Bearer {self._token}",
            "Content-Type": "application/jsonl" if raw else "application/json",
            **self._headers,
            **(headers or {}),
        }
        try:
            url = urlsplit(self.url)
            secure = url.scheme == "https"
            connect = http.client.HTTPSConnection if secure else http.client.HTTPConnection
            with closing(connect(url.netloc, timeout=timeout_s)) as connection:
                connection.request(method, url.path.rstrip("/") + path, content, sent)
                response = connection.getresponse()
                if response.status >= 300:
                    raise _refusal(response)
                yield response
        except (OSError, http.client.HTTPException, json.JSONDecodeError) as error:
            message = f"The engine at {self.url} gave no answer: {error}."
            raise NoAnswer("store-unavailable", message) from None


def _refusal(response: http.client.HTTPResponse) -> Refusal:
    if response.headers.get_content_type() != "application/problem+json":
        return Refusal("store-unavailable", f"The server answered {response.status}.")
    problem = json.loads(response.read())
    return Refusal(problem["code"], problem["detail"])
