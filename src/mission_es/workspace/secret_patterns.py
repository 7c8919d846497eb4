"""Recognising secrets by their names and shapes, to keep them out of copies and sandboxes."""

import re

from mission_es.processes.masking import is_secret_variable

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
# Long, and a mixture that no word or number has. Commit ids, in lower case, are no secrets.
_RANDOM = re.compile(r"(?=.*\d)(?=.*[a-z])(?=.*[A-Z])[A-Za-z0-9][A-Za-z0-9+/_=-]{23,}")
_ASSIGNED_SECRET = re.compile(
    r"""(?:secret|passw(?:or)?d|token|(?:api|access|private|secret)[_-]?key|_auth)["']?"""
    r"""[ \t]*[:=][ \t]*(?:["'][^"'\s${}<>]{6,}["']|[\w+/=-]{6,}[ \t]*\r?$)""",
    re.IGNORECASE | re.MULTILINE,
)


def is_secret(name: str, value: str) -> bool:
    """Wider than what is masked in texts: leaving a variable out can't corrupt anybody's work."""
    by_name = _SECRET_WORD.search(name) and not value.startswith("/")
    by_value = _KNOWN_SECRET.search(value) or _RANDOM.fullmatch(value)
    return bool(by_name or by_value or is_secret_variable(name, value))


def holds_secret(text: str) -> bool:
    """Whether a file's text has a key, a token, or a setting that is named like a password."""
    return bool(_KNOWN_SECRET.search(text) or _ASSIGNED_SECRET.search(text))
