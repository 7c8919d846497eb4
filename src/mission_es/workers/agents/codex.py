"""What Codex needs beyond its preset."""

import hashlib
import json
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from mission_es.workers.agents import gate
from mission_es.workers.agents.transport import get_in, listed

_HOOK_KEY = "/<session-flags>/config.toml:pre_model_request:0:0"


def gate_settings() -> dict[str, Any]:
    """The gate's hook. Codex runs a hook only if its settings also hold the hook's hash."""
    identity = {"event_name": "pre_model_request", "hooks": [gate.hook() | {"async": False}]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    trust = {"trusted_hash": f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"}
    return {"hooks": {"PreModelRequest": [{"hooks": [gate.hook()]}], "state": {_HOOK_KEY: trust}}}


def without_owners_tools(env: Mapping[str, str]) -> dict[str, bool]:
    """Settings that turn off the owner's MCP server, if `codex mcp add` has set it up.

    With those tools a worker could create, cancel and answer missions. Codex rejects a setting for
    a server that it doesn't have, so they can't simply be part of the preset.
    """
    home = Path(env.get("CODEX_HOME") or Path(env.get("HOME") or Path.home(), ".codex"))
    return {f"mcp_servers.{name}.enabled": False for name in _owners_servers(home / "config.toml")}


def _owners_servers(config: Path) -> Iterator[str]:
    with suppress(OSError, ValueError, AttributeError):
        for name, server in tomllib.loads(config.read_text()).get("mcp_servers", {}).items():
            given = (get_in(server, "command"), *listed(get_in(server, "args")))
            words = {Path(str(word)).name for word in given}
            runs_ours = "mcp" in words and bool(words & {"mission", "mission_es", "mission-es"})
            if runs_ours or name == "mission":
                yield name
