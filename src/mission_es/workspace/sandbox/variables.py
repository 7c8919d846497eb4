"""Which of the owner's environment variables a confined process gets."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

from mission_es.workspace.secret_patterns import is_secret

_OUTSIDE = (
    *("SSH_*", "GPG_*", "GNUPGHOME", "DBUS_*", "DOCKER_*", "DISPLAY", "WAYLAND_DISPLAY", "TMUX*"),
    *("XDG_*_HOME", "XDG_RUNTIME_DIR", "GIT_CONFIG*", "OLDPWD", "*_PROXY", "*_proxy"),
    *("PIP_CACHE_DIR", "UV_CACHE_DIR", "npm_config_cache", "GOCACHE", "CARGO_TARGET_DIR"),
)
"""They name places that a sandbox lacks, so programs do better with their defaults."""
NO_UPDATE_CHECKS = {"npm_config_update_notifier": "false", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
"""They would be blocked, and the owner would be told to allow a host that nothing needs."""
_ROUND = ("MISSION_URL", "MISSION_TOKEN", "MISSION_NODE")


def confined(variables: Mapping[str, str], passed: Iterable[str]) -> dict[str, str]:
    """All but the secrets. `passed` are names, or patterns like `AWS_*`, that stay regardless."""
    kept = (*_ROUND, *passed)
    return {
        name: value
        for name, value in variables.items()
        if matches(name, kept) or not (matches(name, _OUTSIDE) or is_secret(name, value))
    }


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
