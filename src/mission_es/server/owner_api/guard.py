"""Middleware for every request: it checks the host, origin, token and body size before any route
runs, adds the security headers to the response, and logs it."""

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

PROTECTED_PREFIXES = ("/v1/", "/metrics")
PUBLIC_ROUTES = {("GET", "/v1/openapi.json"), ("POST", "/v1/login")}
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

ResponseObserver = Callable[[Scope, int, float], None]
"""Called with a request, its response's status, and the seconds until that response began."""


def is_open(method: str, path: str) -> bool:
    return not path.startswith(PROTECTED_PREFIXES) or (method, path) in PUBLIC_ROUTES


class Guard:
    def __init__(
        self,
        app: ASGIApp,
        access: Access,
        settings: Settings,
        observers: Sequence[ResponseObserver],
    ) -> None:
        self._app, self._access, self._observers = app, access, observers
        self._origins = settings.public_urls
        public = (urlsplit(url).hostname for url in settings.public_urls)
        self._names = {"localhost", settings.host.lower(), *public}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, began, name = Request(scope, receive), time.monotonic(), None

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for header, value in HEADERS.items():
                    headers.setdefault(header, value)
                self._report(scope, name, message["status"], time.monotonic() - began)
            await send(message)

        try:
            self._check_host_and_origin(request)
            if not is_open(request.method, scope["path"]):
                name = self._access.caller(request).name
                receive = await self._limited_body(request)
        except Refusal as refusal:
            await problem(refusal)(scope, receive, send_with_headers)
        except ClientDisconnect:
            pass
        else:
            await self._app(scope, receive, send_with_headers)

    def _check_host_and_origin(self, request: Request) -> None:
        """Refuse DNS rebinding and cross-origin requests.

        A hostile site can point its own host name at this server, so only known names pass. It
        can't do that with a literal IP address, so those always pass.
        """
        host = request.headers.get("host", "").lower()
        name = re.sub(r":\d*$", "", host)
        if name not in self._names and not _is_ip_address(name.strip("[]")):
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

    async def _limited_body(self, request: Request) -> Receive:
        if request.method in SAFE_METHODS:
            return request.receive
        if request.scope["path"] in UPLOADS:
            return bodies.limited(request, MAX_UPLOAD_BYTES)
        # Treat every body as JSON, so that `curl -d` needs no header. No check relies on the type.
        MutableHeaders(scope=request.scope)["Content-Type"] = "application/json"
        return await bodies.checked_json(request, MAX_JSON_BYTES, MAX_VALUES)

    def _report(self, scope: Scope, name: str | None, status: int, seconds: float) -> None:
        method, path = scope["method"], scope["path"][:200]
        level = logging.INFO if name and method not in SAFE_METHODS else logging.DEBUG
        fields = {"caller": name, "status": status, "duration_ms": round(seconds * 1000)}
        log.log(level, "%s %s", method, path, extra={"fields": fields})
        for observe in self._observers:
            observe(scope, status, seconds)


def _is_ip_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
