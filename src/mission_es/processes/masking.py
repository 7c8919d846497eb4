"""Keep the secrets of a worker's environment out of everything that is stored."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import unquote

from mission_es.domain.refusal import Refusal

if TYPE_CHECKING:
    from mission_es.config.settings import MissionSettings

Mask = Callable[[str], str]

MASK = "[secret]"
OWNER_TOKEN = re.compile(r"mes_[0-9a-f]{48}")
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]{,14}")
_SHORTEST = 6  # masking `1` or `true` would ruin a text and hide nothing
_SECRET_NAME = re.compile(
    r"SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|(KEY|TOKEN|(^|_)(PASS|PAT|AUTH|COOKIE)|_PWD)(_?\d+)?$",
    re.IGNORECASE,
)
# These name a secret's place, or only sound like one.
_HARMLESS_NAME = re.compile(
    r"_(FILE|PATH|DIR)$|^GIT_CONFIG_KEY_|^GOOGLE_APPLICATION_CREDENTIALS$", re.IGNORECASE
)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/\s]+)@|\bpassword=([^&\s]+)")


class Secrets:
    """The values of variables named like secrets, passwords inside URLs, and owners' tokens.

    `others` are further secrets, and `also` is the mask of yet more.
    """

    def __init__(
        self, environment: Mapping[str, str], *others: str, also: Mask | None = None
    ) -> None:
        named = (*(("your settings", other) for other in others), *_secret_values(environment))
        self._sources = {
            spelling: source
            for source, value in named
            for spelling in (value, json.dumps(value)[1:-1], *value.splitlines())
            if len(spelling.strip()) >= _SHORTEST
        }
        self._longest_first = sorted(self._sources, key=len, reverse=True)
        self._also = also

    @classmethod
    def with_settings(
        cls,
        settings: MissionSettings,
        environment: Mapping[str, str],
        *others: str,
        also: Mask | None = None,
    ) -> Self:
        """A worker is not given those of the settings, but may well print `mission.toml`."""
        urls = {
            name: getattr(settings, name, "") or "" for name in ("database_url", "otlp_endpoint")
        }
        tables = [urls, *(profile.env for profile in settings.agents.values())]
        own = [value for table in tables for _, value in _secret_values(table) if "${" not in value]
        own += [*settings.notify, settings.webhook_secret or ""]
        return cls(environment, *own, *others, also=also)

    def mask(self, text: str) -> str:
        text = self._also(text) if self._also else text
        for secret in self._longest_first:
            text = text.replace(secret, MASK)
        return OWNER_TOKEN.sub(MASK, text)

    def sources(self) -> dict[str, str]:
        """Where each secret comes from, by its value. One that is also a plain word is left out."""
        return {s: name for s, name in self._sources.items() if not _PLAIN_WORD.fullmatch(s)}

    def keep_out(self, name: str, text: object) -> None:
        """Refuse an owner's text with a secret in it: masked, it would mean something else."""
        if not isinstance(text, str):
            return
        # A password such as `postgres` is also a word.
        found = (s for s in self._longest_first if s in text and not _PLAIN_WORD.fullmatch(s))
        if secret := next(found, None):
            what = f"a secret from {self._sources[secret]}"
        elif OWNER_TOKEN.search(text):
            what = "an owner's token"
        else:
            return
        raise Refusal(
            "bad-input",
            f"The {name} holds {what}, which the log would keep for ever; name a variable "
            "instead, as in '$NAME' in single quotes, or unset it if it is no secret.",
        )

    def mask_json(self, value: Any) -> str:
        """A value as JSON on one line, with the secrets in its strings masked."""
        return re.sub(
            r'"[^"\\]*(?:\\.[^"\\]*)*"', self._mask_literal, json.dumps(value, default=str)
        )

    def _mask_literal(self, match: re.Match[str]) -> str:
        return json.dumps(self.mask(json.loads(match[0])))


def is_secret_variable(name: str, value: str) -> bool:
    return any(_secret_values({name: value}))


def _secret_values(environment: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for name, value in environment.items():
        if _SECRET_NAME.search(name) and not _HARMLESS_NAME.search(name):
            yield name, value
        for match in _URL_PASSWORD.finditer(value):
            password = match[1] or match[2]
            yield from ((name, password), (name, unquote(password)))
