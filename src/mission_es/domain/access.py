"""The entries of `allow` that widen a sandbox: `read:PATH`, `edit:PATH` and `fetch:HOST`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from mission_es.domain.refusal import Refusal

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
MAX_ENTRY = 1_000

_ADDRESS = re.compile(
    r"(?:(?P<scheme>[a-z][a-z0-9+.-]*)://)?(?:[^/@\s]*@)?"
    r"(?:(?P<name>\*|(?:\*\.)?[a-z0-9_.-]+)|\[(?P<ipv6>[0-9a-f:.]+)\])"
    r"(?::(?P<port>\d{1,5}))?(?:[/?#]\S*)?"
)


class Host(NamedTuple):
    name: str
    """A host name or an address. `*.example.com` is every name below that one, and `*` is any."""
    port: int | None = None
    """None: any port."""

    @property
    def is_loopback(self) -> bool:
        return self.name in LOOPBACK_NAMES

    @property
    def entry(self) -> str:
        """The entry of `allow` for this host. The web's usual ports need no mention."""
        name = f"[{self.name}]" if ":" in self.name else self.name
        usual = self.port is None or (self.port in (80, 443) and not self.is_loopback)
        return f"fetch:{name}" if usual else f"fetch:{name}:{self.port}"

    def covers(self, other: "Host") -> bool:
        if self.is_loopback or other.is_loopback:
            return self.is_loopback and other.is_loopback and self.port == other.port
        wildcard = self.name.startswith("*") and other.name.endswith(self.name[1:])
        return (wildcard or self.name == other.name) and self.port in (None, other.port)


def host_of(address: str) -> Host | None:
    """The host of a URL, or of `HOST[:PORT]`. A port on loopback is always a single one."""
    found = _ADDRESS.fullmatch(address.strip().lower())
    if not found or not 0 < int(found["port"] or 1) < 65_536:
        return None
    host = Host((found["name"] or found["ipv6"]).rstrip("."), int(found["port"] or 0) or None)
    if host.is_loopback and host.port is None:
        return host._replace(port=443 if found["scheme"] == "https" else 80)
    return host


def targets(entries: Iterable[str], kind: str) -> list[str]:
    """What follows `KIND:` in each entry of that kind."""
    parts = (entry.partition(":") for entry in entries)
    return [rest.strip() for prefix, _, rest in parts if prefix == kind and rest.strip()]


def hosts(entries: Iterable[str]) -> list[Host]:
    return [host for address in targets(entries, "fetch") if (host := host_of(address))]


def requested(entry: object) -> str:
    """What a worker asks for, in the one spelling that the owner is shown and that takes effect."""
    kind, _, target = (part.strip() for part in str(entry).partition(":"))
    if len(target) <= MAX_ENTRY and target.isprintable():
        if kind == "fetch" and (host := host_of(target)):
            return host.entry
        if kind in ("read", "edit") and target.startswith("/") and ".." not in target.split("/"):
            return f"{kind}:{target}"
    raise Refusal(
        "bad-input", "Name `fetch:HOST`, `read:/PATH` or `edit:/PATH`, with no `..` in the path."
    )


def in_words(entry: str) -> str:
    """The action that an entry allows, to follow "asks for permission to"."""
    kind, _, target = entry.partition(":")
    return f"{'reach' if kind == 'fetch' else kind} {target} outside its sandbox"
