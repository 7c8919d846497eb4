"""Recognising secrets by their names and shapes, to keep them out of copies and sandboxes."""

import re

from mission_es.processes.masking import is_secret_variable
from mission_es.workspace.globs import any_of

_SECRET_WORD = re.compile(
    r"(^|_)(TOKENS?|KEYS?|SK|PASS|PW|AUTH|BEARER|JWT|CREDS?|SALT|DSN|WEBHOOK|COOKIES?)(_|$)"
    r"|^(OP|BW)_SESSION|CONNECTION_?STRING",
    re.IGNORECASE,
)
_KNOWN_SECRET = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY"
    r"|://[^/@\s:]*:[^/@\s]+@|https?://[^/@\s]{16,}@|[?&](?i:token|key|api_?key|sig|secret)=[^&\s]{8}"
    r"|hooks\.slack\.com/services/|discord(app)?\.com/api/webhooks/"
    r"|\b(sk[-_]|rk_live_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|npm_|pypi-|AKIA|AIza|eyJ)"
    r"(?=[\w-]{0,40}\d)[\w-]{16}"
)
_ISSUED_TOKEN = re.compile(
    rb"gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{82}|glpat-[\w-]{20}|npm_[A-Za-z0-9]{36}"
    rb"|sk-(?:ant|proj)-[\w-]{40,}|sk_live_\w{24,}|xox[bp]-\d{10,}-[\w-]{20,}|pypi-AgE[\w-]{50,}"
    rb"|AKIA[A-Z0-9]{16}(?<!EXAMPLE)"
)
MIN_DISTINCT_CHARACTERS = 12
"""A token with fewer is a placeholder, such as a row of x's."""
# Long, and a mixture that no word or number has. Commit ids, in lower case, are no secrets.
_RANDOM = re.compile(r"(?=.*\d)(?=.*[a-z])(?=.*[A-Z])[A-Za-z0-9][A-Za-z0-9+/_=-]{23,}")
_SECRET_SETTING = r"(?:secret|passw(?:or)?d|passphrase|token|(?:api|access|private|secret)[_-]?key)"
_ASSIGNED_SECRET = re.compile(
    # As in `NAME = "x"`, `"name": "x"`, `define('NAME', 'x')` and `#define NAME "x"`. The value is
    # no plain word, route or type, and no reference to a variable.
    rf"""(?i:{_SECRET_SETTING})["']?[ \t]*(?:=>?|[:,]|[ \t])[ \t]*"""
    r"""(["'])(?![A-Za-z_-]*\1|(?:/[a-z_{}-]+\d?)+/?\1|[A-Za-z]+\[[A-Za-z]+\]\1"""
    r"""|\$\{?\w+\}?\1|\{env:)(?:(?!\1)\S){6,200}\1"""
    r"|\b(?:Bearer|Basic) (?=[\w.+/=-]*\d)[\w.+/=-]{12}|^BUNDLE_(?!BUILD|MIRROR)\w+__\w+: ",
    re.MULTILINE,
)
_LIST_OF_SECRETS = re.compile(r"(secrets|credentials|passwords|secret_?keys?|^secret)\.", re.I)
_ASSIGNED_TEXT = re.compile(r"""=\s*b?["'`][^\s"'`]{6}|:\s*["'][^\s"']*[\d!@#$%^&*]""")
_LOGIN_LINE = re.compile(rf"^[^=\n]*?(?:{_SECRET_SETTING}|auth)\w*[\"']?\s*[:=]", re.IGNORECASE)
_MAVEN_LOGINS = re.compile(r"<(servers|proxies|properties)>.*?</\1>", re.DOTALL)
_KEY_STORE = any_of(
    "*.p12 *.pfx *.jks *.keystore *.kdbx *.tfstate* .netrc .pgpass .htpasswd .git-credentials"
)
"""Whatever is in one of these is secret."""
_SECRET_FILE = any_of(
    ".env .env.* *.env .envrc .dev.vars .npmrc .pypirc auth.json *secret* *credential* *password* "
    "*token*.json *service?account* *.pem *.key *.ppk *.p8 id_* *_rsa *_ecdsa *_ed25519"
)
_SETTING = re.compile(
    # The value is not consumed, since it may hold a setting, as in `//host:4873/:_auth=x`.
    r"""(?<![\w.-])(?P<name>[\w.-]++)["']?[ \t]*[:=][ \t]*"""
    r"""(?=(?P<quote>["']?)(?P<value>[^\s"']{6,500}+)(?P=quote)[ \t]*(?:[,}#\r\n]|\Z))"""
)
_LOGIN_NAME = re.compile(rf"(?:{_SECRET_SETTING}|(?:\b|_)(?:auth|pass|pwd))$", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"^[$<\[{(%]|[$#%]\{|\{\{|\$[A-Z_]+\b|<\w+>")
_NO_PLAIN_WORD = re.compile(r"(?=.*[A-Za-z]).*[\d!@#%^&*]")
_RANDOM_IN_A_LIST = re.compile(r"(?=.*\d)(?=.*[a-z])(?=.*[A-Z])[\w+=-]{16,}|[0-9a-f]{32,}")
_BARE_SECRET = re.compile(r"[^=]{8,}=*")
_CAPTION = re.compile(r"[A-Z][a-z]+\W?|.*[^\x00-\x7f].*")


def is_secret(name: str, value: str) -> bool:
    """Wider than what is masked in texts: leaving a variable out can't corrupt anybody's work."""
    looks_secret = (
        _SECRET_WORD.search(name) or _KNOWN_SECRET.search(value) or _RANDOM.fullmatch(value)
    )
    # A directory may be called anything, and a PATH without one entry is of no use.
    is_path = value.startswith("/") or name.endswith("PATH")
    return bool(looks_secret and not is_path) or is_secret_variable(name, value)


def issued_tokens(content: bytes) -> list[bytes]:
    """Those that have exactly the form that a well-known service gives its access tokens."""
    found = _ISSUED_TOKEN.findall(content)
    return [token for token in found if len(set(token)) >= MIN_DISTINCT_CHARACTERS]


def is_secret_name(file_name: str) -> bool:
    return bool(_SECRET_FILE.match(file_name)) or is_key_store(file_name)


def is_key_store(file_name: str) -> bool:
    return bool(_KEY_STORE.match(file_name))


def holds_login(text: str, is_list: bool, is_code: bool = False) -> bool:
    """Whether a file has a secret's value. A template, a schema or a translation only names one.

    In a file that `is_list` of secrets by its name, a password may be a plain word, and a key may
    be called anything.
    """

    def is_login(name: str, value: str) -> bool:
        if _PLACEHOLDER.search(value):
            return False
        if name and not _LOGIN_NAME.search(name):
            return is_list and bool(_RANDOM_IN_A_LIST.fullmatch(value))
        may_be_plain = is_list and not is_code and not _CAPTION.fullmatch(value)
        return may_be_plain or bool(_NO_PLAIN_WORD.match(value))

    settings = (each for each in _SETTING.finditer(text) if each["quote"] or not is_code)
    if any(is_login(each["name"], each["value"]) for each in settings):
        return True
    if is_code:  # its comments show what keys look like
        return False
    if len(words := text.split()) == 1 and _BARE_SECRET.fullmatch(words[0]):
        return is_login("", words[0])
    return any(not _PLACEHOLDER.search(each[0]) for each in _KNOWN_SECRET.finditer(text))


def is_source_of_secrets(file_name: str, code: str) -> bool:
    """Source code is named for its subject, such as a password's reset, so its text must tell."""
    is_list = _LIST_OF_SECRETS.search(file_name) and _ASSIGNED_TEXT.search(code)
    return bool(is_list) or holds_secret(code)


def without_logins(settings: str) -> str:
    """A package manager's settings, less every line that is named like a login or holds one."""
    lines = _MAVEN_LOGINS.sub("", settings).splitlines(keepends=True)
    return "".join(line for line in lines if not (_LOGIN_LINE.match(line) or holds_secret(line)))


def holds_secret(text: str) -> bool:
    """Whether a file's text has a key, a token, or a setting that is named like a password."""
    return bool(_KNOWN_SECRET.search(text) or _ASSIGNED_SECRET.search(text))
