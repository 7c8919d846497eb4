"""What every request passes before a route sees it, and what every answer carries."""

import ipaddress
import logging
import re
import time
from collections.abc import Callable, Sequence
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mission_es.config.settings import Settings
from mission_es.domain.refusal import Refusal
from mission_es.server.owner_api.access import SAFE_METHODS, Access
from mission_es.server.worker_api import bodies
from mission_es.server.worker_api.problems import problem

log = logging.getLogger("mission_es.server.owner_api")

GUARDED = ("/v1/", "/metrics")
OPEN = {("GET", "/v1/openapi.json"), ("POST", "/v1/login")}
UPLOADS = {"/v1/import", "/v1/panel/incidents"}
"""These routes read a file as it arrives. All other bodies are JSON."""
MAX_UPLOAD_BYTES = 1024**3
MAX_JSON_BYTES = 16 * 1024**2
MAX_VALUES = 50_000

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "font-src 'self'; connect-src 'self'; manifest-src 'self'; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

Answered = Callable[[Scope, int, float], None]
"""Told of a request, its status, and the seconds until its answer began."""


def is_open(method: str, path: str) -> bool:
    return not path.startswith(GUARDED) or (method, path) in OPEN


class Guard:
    def __init__(
        self, app: ASGIApp, access: Access, settings: Settings, observers: Sequence[Answered]
    ) -> None:
        self._app, self._access, self._observers = app, access, observers
        self._origins = settings.public_urls
        public = (urlsplit(url).hostname for url in settings.public_urls)
        self._names = {"localhost", settings.host.lower(), *public}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, began, name = Request(scope, receive), time.monotonic(), None

        async def answer(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for header, value in HEADERS.items():
                    headers.setdefault(header, value)
                self._report(scope, name, message["status"], time.monotonic() - began)
            await send(message)

        try:
            self._check_site(request)
            if not is_open(request.method, scope["path"]):
                name = self._access.caller(request).name
                receive = await self._body(request)
        except Refusal as refusal:
            await problem(refusal)(scope, receive, answer)
        except ClientDisconnect:
            pass
        else:
            await self._app(scope, receive, answer)

    def _check_site(self, request: Request) -> None:
        """A page can point a name of its own at this address, but not an address in figures."""
        host = request.headers.get("host", "").lower()
        name = re.sub(r":\d*$", "", host)
        if name not in self._names and not _is_address(name.strip("[]")):
            raise Refusal(
                "no-authority",
                f"This server does not go by the name {name!r:.80}; add it to `public_urls`.",
            )
        origin = request.headers.get("origin")
        if origin not in (None, f"http://{host}", *self._origins):
            raise Refusal(
                "no-authority",
                f"Pages of {origin!r:.80} can't use this server, unless it is in `public_urls`.",
            )

    async def _body(self, request: Request) -> Receive:
        if request.method in SAFE_METHODS:
            return request.receive
        if request.scope["path"] in UPLOADS:
            return bodies.limited(request, MAX_UPLOAD_BYTES)
        # So that `curl -d` works as it is. No defence here rests on the content type.
        MutableHeaders(scope=request.scope)["Content-Type"] = "application/json"
        return await bodies.checked_json(request, MAX_JSON_BYTES, MAX_VALUES)

    def _report(self, scope: Scope, name: str | None, status: int, seconds: float) -> None:
        method, path = scope["method"], scope["path"][:200]
        level = logging.INFO if name and method not in SAFE_METHODS else logging.DEBUG
        fields = {"caller": name, "status": status, "duration_ms": round(seconds * 1000)}
        log.log(level, "%s %s", method, path, extra={"fields": fields})
        for observe in self._observers:
            observe(scope, status, seconds)


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
