"""Keep the secrets of a worker's environment out of everything that is stored."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

MASK = "[secret]"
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
    """The values of variables named like secrets, passwords inside URLs, and any `others`."""

    def __init__(self, environment: Mapping[str, str], *others: str) -> None:
        spellings = {
            spelling
            for value in (*_secret_values(environment), *others)
            for spelling in (value, json.dumps(value)[1:-1], *value.splitlines())
            if len(spelling.strip()) >= _SHORTEST
        }
        self._longest_first = sorted(spellings, key=len, reverse=True)

    def mask(self, text: str) -> str:
        for secret in self._longest_first:
            text = text.replace(secret, MASK)
        return text

    def mask_json(self, value: Any) -> str:
        """A value as JSON on one line, with the secrets in its strings masked."""
        return re.sub(
            r'"[^"\\]*(?:\\.[^"\\]*)*"', self._mask_literal, json.dumps(value, default=str)
        )

    def _mask_literal(self, match: re.Match[str]) -> str:
        return json.dumps(self.mask(json.loads(match[0])))


def _secret_values(environment: Mapping[str, str]) -> Iterator[str]:
    for name, value in environment.items():
        if _SECRET_NAME.search(name) and not _HARMLESS_NAME.search(name):
            yield value
        for match in _URL_PASSWORD.finditer(value):
            password = match[1] or match[2]
            yield from (password, unquote(password))
