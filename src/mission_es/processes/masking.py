"""Keep the secrets of a worker's environment out of everything that is stored.

A secret is also found when it is encoded or escaped. A plain word such as `postgres` is masked only
where it stands as a password.
"""

from __future__ import annotations

import json
import re
from base64 import b64encode, urlsafe_b64encode
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import groupby
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import unquote

from mission_es.domain.refusal import Refusal

if TYPE_CHECKING:
    from mission_es.config.settings import MissionSettings

Mask = Callable[[str], str]

MASK = "[secret]"
OWNER_TOKEN = re.compile(r"mes_[0-9a-f]{48}")
_OWNER_TOKEN_LENGTH = len("mes_") + 48
# A secret that could be part of the work, such as `postgres`, `123456` or `ssl/a.key`, is masked
# only where it stands as a password. Five consonants in a row are taken for random letters.
_PLAIN_WORD = re.compile(
    r"(?!.*(?i:[b-df-hj-np-tv-xz]{5}))[A-Za-z][a-z]{,14}"
    r"|123456(?:7|78|789|7890)?|(\d)\1+"
    r"|(?:~|\.{,2})(?:/[A-Z]?[a-z0-9._-]+){2,}|(?:[a-z0-9.~_-]+/)+[a-z0-9._-]+\.[a-z]{2,5}"
)
_TWO_WORDS = re.compile(r"[a-z]{1,15}[_-][a-z]{1,15}")
_MIN_SECRET_LENGTH = 6  # masking `1` or `true` would ruin a text and hide nothing
_SECRET_NAME = re.compile(
    r"SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|(API|ACCESS|AUTH)_?(KEYS|TOKENS)$"
    r"|(KEY|TOKEN|(^|_)(PASS|PAT|AUTH|COOKIE|JWT|AUTHORIZATION|AUTH_HEADER)|_PWD?)(_?\d+)?$",
    re.IGNORECASE,
)
# A name such as `GITHUB_TOKEN_CI` may as well be a setting's, so its value has to look random too.
_QUALIFIED_NAME = re.compile(r"_(KEY|TOKEN)_(?!(.*_)?ID$)", re.IGNORECASE)
_RANDOM = re.compile(r"[\w.+=-]*?(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{12}[\w.+/=-]*")
# These variables hold the path of a secret, or only have a name that sounds like a secret's.
_HARMLESS_NAME = re.compile(
    r"_(FILE|PATH|DIR|DIRECTORY|NAME|REGION|ENDPOINT|PROVIDER|BACKEND)$"
    r"|_(TIMEOUT|TTL|EXPIRY|LENGTH|HASHERS?|ALGORITHM|ENABLED|RESET_URL)$"
    r"|(^|_)(SORT|PRIMARY|FOREIGN|PARTITION|PROJECT)_KEY$"
    r"|^GIT_CONFIG_KEY_|^GOOGLE_APPLICATION_CREDENTIALS$|^sslkey$",
    re.IGNORECASE,
)
# In a variable of any name: the password of a URL or a connection string, a list of HTTP headers,
# and the key in a chat's webhook.
_EMBEDDED_SECRET = re.compile(
    r"://[^/:@\s]*:([^/\s]+)@|\bpassword=([^&\s]+)"
    r"|://[^/:@\s]*:(?!\d*/)([^:@\s]+)@|^\w+:(\S+)@(?:tcp|unix)\("
    r"|(?i:(?:^|;)\s*(?:password|accountkey|sharedaccesskey)=|;\s*pwd=)([^;]+)"
    r"|(?i:\b(?:authorization|api-key)(?:=|: )(?:(?:bearer|basic)(?: |%20))?)([^,;\s]+)"
    r"|://(?:hooks\.slack\.com|discord(?:app)?\.com/api/webhooks)/\S*/([\w-]{16,})"
)
_JSON_FIELD = re.compile(r'"(\w+)"\s*:\s*("(?:[^"\\]|\\.)*")')
_TOKEN_IN_A_LIST = re.compile(r"(?:^|[,\s])((?=[^,\s]*\d)[^,\s]{12,})")
# A URL's user name is taken for a token if it is long and has a digit or a run of capitals, or is
# very long.
_URL_TOKEN = re.compile(
    r"://((?=[^/:@\s]*(?:\d|[A-Z]{3}))[^/:@\s]{12,}|[^/:@\s]{24,})(?::[^/@\s]*)?@"
)
_URL_PARAMETER = re.compile(rf"[?&#]([\w.-]{{1,60}})=([^&#\s]{{{_MIN_SECRET_LENGTH},}})")
# Apart from those, since a value in a query may hold a semicolon.
_SEMICOLON_PARAMETER = re.compile(rf";([\w.-]{{1,60}})=([^&#;\s]{{{_MIN_SECRET_LENGTH},}})")
_SECRET_PARAMETER = re.compile(r"(^|[_.-])(sig|signature|auth|pwd|jwt)$", re.IGNORECASE)
_BEFORE_A_PASSWORD = (
    r"://[^/:@\s]{0,200}:|--(?:password|token|api-key) "
    r"|(?i:secret|passw(?:or)?d|passphrase|credentials?|key|token|pass|pwd)"
    r"""(?:\\*["'])?[ \t]?[=:][ \t]?(?:\\*["'])?"""
)
_ESCAPES = {"\n": "n", "\r": "r", "\t": "t", "\b": "b", "\f": "f"}
_ENTITIES = {"&": "amp", "<": "lt", ">": "gt", '"': "quot", "'": "apos"}


class Secrets:
    """Masks the values of variables named like secrets, credentials in URLs, and owners' tokens.

    `others` are further secret values. `also` is another masking function, which is applied first.
    """

    def __init__(
        self, environment: Mapping[str, str], *others: str, also: Mask | None = None
    ) -> None:
        named = (*(("your settings", other) for other in others), *_secret_values(environment))
        self._sources = {
            spelling: source
            for source, value in named
            for spelling in map(str.strip, (value, *value.splitlines()))
            if len(spelling) >= _MIN_SECRET_LENGTH
        }
        self._words = {
            value
            for value in self._sources
            if _PLAIN_WORD.fullmatch(value) or _is_also_a_name(value, environment)
        }
        self._longest_first = sorted(self._sources.keys() - self._words, key=len, reverse=True)
        self._encoded = [part for each in self._longest_first for part in _encodings(each)]
        self._also = also
        self._shortest = min([_OWNER_TOKEN_LENGTH, *map(len, self._sources)])

    @classmethod
    def with_settings(
        cls,
        settings: MissionSettings,
        environment: Mapping[str, str],
        *others: str,
        also: Mask | None = None,
    ) -> Self:
        """Also mask the secrets in the settings, since a worker may print `mission.toml`."""
        urls = {
            name: getattr(settings, name, "") or "" for name in ("database_url", "otlp_endpoint")
        }
        tables = [urls, *(profile.env for profile in settings.agents.values())]
        own = [value for table in tables for _, value in _secret_values(table) if "${" not in value]
        own += [*settings.notify, settings.webhook_secret or ""]
        return cls(environment, *own, *others, also=also)

    def mask(self, text: str) -> str:
        text = self._also(text) if self._also else text
        if len(text) < self._shortest:  # escaping and encoding only make a secret longer
            return text
        for secret in self._longest_first:
            if _may_contain(text, secret):
                text = text.replace(secret, MASK)
                text = text if _is_plain(secret) else _spellings(secret).sub(MASK, text)
        for part in self._encoded:
            if part[:8] in text or part[-8:] in text:
                text = _wrapped(part).sub(MASK, text)
        # A password such as `postgres` is also a word, and masking that would change the work.
        for word in self._words:
            if word in text:
                standing = rf"({_BEFORE_A_PASSWORD}){re.escape(word)}(?![\w/-]|\.\w)"
                text = re.sub(standing, rf"\1{MASK}", text)
        return OWNER_TOKEN.sub(MASK, text)

    def sources(self) -> dict[str, str]:
        """Where each secret comes from, by its value. One that is also a plain word is left out."""
        return {secret: self._sources[secret] for secret in self._longest_first}

    def require_absent(self, name: str, text: object) -> None:
        """Raise a `Refusal` if the owner's text contains a secret.

        Such a text is not masked instead, because that would change what a goal or a command means.
        """
        if not isinstance(text, str):
            return
        found = (secret for secret in self._longest_first if spelled_in(text, secret))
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


def spelled_in(text: str, secret: str) -> set[str]:
    """Each way in which the text has the secret, escaped or not."""
    return set(_spellings(secret).findall(text)) if _may_contain(text, secret) else set()


def is_secret_variable(name: str, value: str) -> bool:
    return any(_secret_values({name: value}))


def _secret_values(environment: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for name, value in environment.items():
        is_qualified = _QUALIFIED_NAME.search(name) and _RANDOM.fullmatch(value[:200])
        if (_SECRET_NAME.search(name) or is_qualified) and not _HARMLESS_NAME.search(name):
            yield name, value
            if "\n" not in value:  # as in `Bearer TOKEN`, or `KEY,KEY`
                yield from ((name, token) for token in _TOKEN_IN_A_LIST.findall(value))
        if _SECRET_NAME.search(name) or "AUTH" in name:
            yield from ((name, field) for field in _secret_fields(value))
        for match in _EMBEDDED_SECRET.finditer(value):
            password = next(filter(None, match.groups()))
            yield from ((name, password), (name, unquote(password)))
        for token in _URL_TOKEN.findall(value):
            yield from ((name, token), (name, unquote(token)))
        url = value if "://" in value else ""
        for key, given in _URL_PARAMETER.findall(url) + _SEMICOLON_PARAMETER.findall(url):
            is_named = _SECRET_NAME.search(key) or _SECRET_PARAMETER.search(key)
            is_code = key == "code" and _RANDOM.fullmatch(unquote(given[:200]))  # Azure's keys
            if (is_named or is_code) and not _HARMLESS_NAME.search(key):
                yield from ((name, given), (name, unquote(given)))


def _is_also_a_name(secret: str, environment: Mapping[str, str]) -> bool:
    """Whether a password such as `my_app` is also the name of a user, a database or a directory."""
    if not _TWO_WORDS.fullmatch(secret):
        return False
    others = "\n".join(v for name, v in environment.items() if not _SECRET_NAME.search(name))
    in_the_clear = re.sub(rf"({_BEFORE_A_PASSWORD}){secret}", r"\1", others)
    return re.search(rf"\b{secret}\b", in_the_clear) is not None


def _secret_fields(value: str) -> Iterator[str]:
    """Those of a JSON document, such as a service account's. A program prints them one by one."""
    for key, literal in _JSON_FIELD.findall(value):
        if _SECRET_NAME.search(key) and not _HARMLESS_NAME.search(key):
            with suppress(ValueError):
                yield json.loads(literal)


@lru_cache(maxsize=1_024)
def _encodings(secret: str) -> tuple[str, ...]:
    """What any hex or base64 of a text with the secret has, such as HTTP's basic login."""
    value = secret.encode(errors="surrogatepass")
    # At each of the three alignments, less the characters that depend on the secret's neighbours.
    in_base64 = (
        encode(b"." * before + value).decode()[(0, 2, 3)[before] : (before + len(value)) * 4 // 3]
        for before in range(3)
        for encode in (b64encode, urlsafe_b64encode)
    )
    return tuple(dict.fromkeys((*in_base64, value.hex())))


@lru_cache(maxsize=1_024)
def _wrapped(encoded: str) -> re.Pattern[str]:
    """Tools such as `base64` and `xxd` break their output into lines."""
    return re.compile(r"(?:\r?\n|\\n)?".join(map(re.escape, encoded)))


def _is_plain(text: str) -> bool:
    """Whether the text is only ASCII letters and digits, which escaping leaves as they are."""
    return text.isascii() and text.isalnum()


def _may_contain(text: str, secret: str) -> bool:
    """A cheap test that rules out most texts before the slow search with `_spellings`."""
    return _longest_plain_part(secret) in text


@lru_cache(maxsize=1_024)
def _longest_plain_part(secret: str) -> str:
    parts: list[str] = re.findall(r"[A-Za-z0-9]+", secret)
    return max(parts, key=len, default="")


@lru_cache(maxsize=1_024)
def _spellings(secret: str) -> re.Pattern[str]:
    """Matches the secret as it is, and as JSON, Python, a shell, HTML or a URL may write it."""
    parts = []
    for character, run in groupby(secret):
        count = len(list(run))
        if _is_plain(character):
            parts.append(character * count)
        elif character == "\\":  # one range for the whole run, or matching would be exponential
            parts.append(rf"(?:\\{{{count},{8 * count}}}|(?i:%(?:25)?5c){{{count},{2 * count}}})")
        else:
            parts.append(f"(?:{'|'.join(_escapes(character))}){{{count}}}")
    return re.compile("".join(parts))


def _escapes(character: str) -> Iterator[str]:
    """Patterns for the ways to write one character, escaped up to three times."""
    code, utf8 = ord(character), character.encode(errors="surrogatepass")
    utf16 = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    backslash = r"\\{1,4}"
    yield "(?i:{})".format("".join(f"%(?:25)?{byte:02x}" for byte in utf8))
    yield "(?i:{})".format("".join(f"{backslash}u{unit}" for unit in utf16))
    yield "(?i:{})".format("".join(f"{backslash}x{byte:02x}" for byte in utf8))
    yield f"(?i:{backslash}(?:x{code:02x}|u{code:08x})|&#0?{code};|&#x{code:x};)"
    if character in _ESCAPES:
        yield backslash + _ESCAPES[character]
    if character in _ENTITIES:
        yield f"&{_ENTITIES[character]};"
    if character == " ":
        yield r"\+"
    if character == "'":  # inside a shell's single quotes
        yield r"""'"'"'|'\\''"""
    yield r"\\{0,7}" + re.escape(character)
