"""The HTTP proxy that is a sandbox's only way to the network. It runs in the launcher.

It judges the host and the port, and then passes bytes on unread, so TLS stays end to end.
"""

import base64
import ipaddress
import re
import socket
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit

from mission_es.domain.access import Host, host_of

MAX_CONNECTIONS = 512
MAX_HEAD_BYTES = 64 * 1024
MAX_BLOCKS_LOGGED = 1_000
CONNECT_LIMIT_S = 30
_CHUNK_BYTES = 256 * 1024
_PRIVATE_NETWORKS = (
    *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16"),
    *("172.16.0.0/12", "192.0.0.0/24", "192.168.0.0/16", "224.0.0.0/3"),
    *("::/96", "64:ff9b:1::/48", "fc00::/7", "fe80::/9", "ff00::/8"),
)
_REQUEST_LINE = re.compile(r"([A-Z]+) (\S+) (HTTP/1\.[01])")
_HOP_HEADERS = ("connection:", "keep-alive:", "proxy-", "host:")


class _Blocked(Exception):
    def __init__(self, host: Host) -> None:
        self.host = host


class Proxy:
    """`allowed` hosts must be public, unless their address is allowed too.

    `trusted` ones come from the owner's own configuration of their provider, and may be anywhere.
    `upstream` has the owner's own proxies by scheme, and `direct` the hosts that bypass them.
    Each refusal is a line in the file `log`.
    """

    def __init__(
        self,
        allowed: Sequence[Sequence[Any]],
        trusted: Sequence[Sequence[Any]],
        upstream: Mapping[str, str],
        direct: Sequence[str],
        log: str,
    ) -> None:
        self._trusted = [Host(*host) for host in trusted]
        self._allowed = [*(Host(*host) for host in allowed), *self._trusted]
        self._upstream, self._direct, self._log = upstream, direct, log
        self._blocks = 0

    def handle(self, client: socket.socket) -> None:
        head, body = _read_head(client)
        first, *headers = head.split("\r\n")
        request = _REQUEST_LINE.fullmatch(first)
        tunnel = bool(request and request[1] == "CONNECT")
        host = request and (tunnel or request[2].startswith("http://")) and host_of(request[2])
        if not request or not host or "*" in host.name:
            return _answer(client, "400 Bad Request", "This is the sandbox's HTTP proxy.")
        host = host._replace(port=host.port or (443 if tunnel else 80))
        upstream = self._upstream_for(host, "https" if tunnel else "http")
        try:
            server = self._connect(host, upstream)
        except _Blocked as blocked:
            return self._refuse(client, blocked.host)
        except (OSError, UnicodeError) as error:
            return _answer(client, "502 Bad Gateway", f"Cannot reach {host.name}: {error}")
        with server:
            if tunnel and not upstream:
                client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
            else:
                server.sendall(_rewritten(request, headers, host, upstream))
            server.sendall(body)
            return _join(client, server)

    def _upstream_for(self, host: Host, scheme: str) -> str | None:
        name = f".{host.name}"
        bypass = any(each == "*" or name.endswith(f".{each.lstrip('*.')}") for each in self._direct)
        return None if bypass or host.is_loopback else self._upstream.get(scheme)

    def _connect(self, host: Host, upstream: str | None) -> socket.socket:
        # The name is judged before it is looked up, since a lookup is a message to the outside.
        if not any(rule.covers(host) for rule in self._allowed):
            raise _Blocked(host)
        assert host.port
        if host.is_loopback:
            return connect_loopback(host.port)
        if upstream:
            with suppress(socket.gaierror):  # perhaps only the owner's proxy can look it up
                self._addresses(host)
            parts = urlsplit(upstream)
            return _connect_to_any([parts.hostname or ""], parts.port or 80)
        # Connect to the very addresses that were judged: a second lookup could give others.
        return _connect_to_any(self._addresses(host), host.port)

    def _addresses(self, host: Host) -> list[str]:
        found = socket.getaddrinfo(host.name, host.port, type=socket.SOCK_STREAM)
        addresses = [Host(str(address[0]), host.port) for *_, address in found]
        if not any(rule.covers(host) for rule in self._trusted):
            named = [rule for rule in self._allowed if "*" not in rule.name]
            for address in addresses:
                if is_private(address.name) and not any(rule.covers(address) for rule in named):
                    raise _Blocked(address)
        return [address.name for address in addresses]

    def _refuse(self, client: socket.socket, host: Host) -> None:
        self._blocks += 1
        if self._blocks <= MAX_BLOCKS_LOGGED:
            with suppress(OSError), open(self._log, "a", encoding="utf-8") as log:
                log.write(f"{host.entry}\n")
        # Of a refused tunnel, most clients show the status line alone.
        words = f"Blocked by the sandbox, which needs {host.entry} in `allow`"
        _answer(client, f"403 {words}", f"{words}.")


def is_private(address: str) -> bool:
    """Whether it belongs to a private network, or to this machine."""
    parsed = ipaddress.ip_address(address)
    parsed = getattr(parsed, "ipv4_mapped", None) or parsed
    if any(parsed in ipaddress.ip_network(network) for network in _PRIVATE_NETWORKS):
        return True
    family = socket.AF_INET if parsed.version == 4 else socket.AF_INET6
    with suppress(OSError), socket.socket(family) as probe:
        probe.bind((str(parsed), 0))
        return True
    return False


def _read_head(client: socket.socket) -> tuple[str, bytes]:
    received = b""
    while b"\r\n\r\n" not in received:
        if len(received) > MAX_HEAD_BYTES or not (chunk := client.recv(_CHUNK_BYTES)):
            raise ConnectionError("No whole request came.")
        received += chunk
    head, _, body = received.partition(b"\r\n\r\n")
    return head.decode("latin-1"), body


def _rewritten(
    request: re.Match[str], headers: list[str], host: Host, upstream: str | None
) -> bytes:
    """The head for the server, or for the owner's proxy. It names only the host that was judged."""
    method, target, version = request.groups()
    name = f"[{host.name}]" if ":" in host.name else host.name
    authority = name if host.port == 80 and method != "CONNECT" else f"{name}:{host.port}"
    kept = [line for line in headers if not line.lower().startswith(_HOP_HEADERS)]
    kept.append(f"Host: {authority}")
    if method == "CONNECT":
        target = authority
    else:
        path = re.sub(r"^http://[^/?#]*/?", "/", target)
        target = f"http://{authority}{path}" if upstream else path
        # One request a connection, since the next one may be for another host.
        upgrade = any(line.lower().startswith("upgrade:") for line in kept)
        kept.append("Connection: Upgrade" if upgrade else "Connection: close")
    if upstream and (parts := urlsplit(upstream)).username:
        login = unquote(f"{parts.username}:{parts.password or ''}").encode()
        kept.append(f"Proxy-Authorization: Basic {base64.b64encode(login).decode()}")
    return "\r\n".join([f"{method} {target} {version}", *kept, "", ""]).encode("latin-1")


def _answer(client: socket.socket, status: str, text: str) -> None:
    body = f"{text}\n".encode()
    head = f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n"
    client.sendall(head.encode() + body)


def connect_loopback(port: int) -> socket.socket:
    return _connect_to_any(["127.0.0.1", "::1"], port)


def _connect_to_any(addresses: Sequence[str], port: int) -> socket.socket:
    for address in addresses[:-1]:
        with suppress(OSError):
            return socket.create_connection((address, port), CONNECT_LIMIT_S)
    return socket.create_connection((addresses[-1], port), CONNECT_LIMIT_S)


def forward(listener: socket.socket, connect: Callable[[], socket.socket]) -> None:
    """Join each connection that comes to `listener` with a new one from `connect`."""

    def handle(client: socket.socket) -> None:
        with connect() as server:
            _join(client, server)

    serve(listener, handle)


def serve(listener: socket.socket, handle: Callable[[socket.socket], None]) -> None:
    """Accept connections in the background, and handle each on a thread of its own."""
    slots = threading.Semaphore(MAX_CONNECTIONS)

    def run(client: socket.socket) -> None:
        try:
            with suppress(OSError), client:
                handle(client)
        finally:
            slots.release()

    def accept() -> None:
        while slots.acquire():
            try:
                threading.Thread(target=run, args=(listener.accept()[0],), daemon=True).start()
            except OSError:  # out of descriptors, until some connection ends
                slots.release()
                threading.Event().wait(0.05)

    threading.Thread(target=accept, daemon=True).start()


def _join(one: socket.socket, other: socket.socket) -> None:
    for each in (one, other):
        each.settimeout(None)
        each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    backwards = threading.Thread(target=_copy, args=(other, one), daemon=True)
    backwards.start()
    _copy(one, other)
    backwards.join()


def _copy(source: socket.socket, target: socket.socket) -> None:
    how = socket.SHUT_RDWR
    with suppress(OSError):
        while chunk := source.recv(_CHUNK_BYTES):
            target.sendall(chunk)
        how = socket.SHUT_WR  # the other direction may still have an answer to carry
    with suppress(OSError):
        target.shutdown(how)
