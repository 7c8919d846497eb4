"""An agent's command line, environment and MCP servers, for one round."""

import copy
import json
import os
import re
import secrets
import shutil
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from mission_es.config.private_files import atomic_write
from mission_es.domain.access import host_of
from mission_es.engine import gates
from mission_es.processes.masking import Mask, Secrets
from mission_es.workers.agents import codex, gate, opencode, providers
from mission_es.workers.agents.agent_home import AgentHome
from mission_es.workers.agents.presets import Agent
from mission_es.workers.agents.transport import Json
from mission_es.workspace.sandbox.confinement import Needs
from mission_es.workspace.sandbox.variables import matches

TOOLS_PATH = "/v1/task/mcp"


class Launch:
    """How to start one agent. `state` is a private directory for its preset's files."""

    def __init__(
        self, agent: Agent, env: Mapping[str, str], state: Path, model: str | None = None
    ) -> None:
        self.agent = agent
        preset, profile = agent.preset, agent.profile
        self._given = env
        self.command = list(agent.command)
        self.env = {
            **{name: value for name, value in env.items() if name != "MISSION_TOKEN"},
            **{name: _as_text(value) for name, value in preset.env.items()},
            **{
                name: _as_file(state / "agents" / f"{name.lower()}.json", json.dumps(value))
                for name, value in preset.files.items()
            },
            **self._expanded(profile.env),
        }
        if (config := preset.env.get("CODEX_CONFIG")) and "CODEX_CONFIG" not in profile.env:
            own = codex.without_owners_tools(self.env) | codex.gate_settings()
            self.env["CODEX_CONFIG"] = _as_text(config | own)
        self.gate_key = secrets.token_hex(16)
        self.env[gate.KEY_VARIABLE] = gates.PATH + self.gate_key
        # Calls to the engine carry the claim's token, so they must not go through an HTTP proxy.
        for name in ("NO_PROXY", "no_proxy"):
            direct = self.env.get(name) or self.env.get(name.swapcase())
            self.env[name] = ",".join(filter(None, (direct, "127.0.0.1")))
        self.model = model or profile.model
        """The model to select over ACP after the start. None if a flag or variable selects it."""
        if self.model and preset.model_flag:
            self.command += [preset.model_flag, self.model]
            self.model = None
        elif self.model and preset.model_variable:
            self.env[preset.model_variable], self.model = self.model, None
        self.status_server = opencode.Address() if preset.has_status_server else None
        if self.status_server:
            self.command += self.status_server.arguments
            self.env |= self.status_server.env
            inline = self.env.get(opencode.SETTINGS_VARIABLE)
            self.env[opencode.SETTINGS_VARIABLE] = opencode.with_own_settings(inline)
        self._files = [self.env[name] for name in preset.files]
        if preset.counts_call_after_tools:
            shell = opencode.real_shell(self.env)
            name, script = opencode.shell_wrapper(shell)
            self.env["SHELL"] = _as_file(state / "agents" / name, script, 0o700)
            self._files += [self.env["SHELL"], shell]

    @property
    def tools_url(self) -> str:
        return self._given["MISSION_URL"] + TOOLS_PATH

    def secrets(self, also: Mask | None = None) -> Secrets:
        env, headers = {**self._given, **self.env}, []
        for name, server in self.agent.profile.mcp_servers.items():
            env |= {f"{name} {key}": value for key, value in self._expanded(server.env).items()}
            env[f"{name} url"] = self._expand(server.url or "")
            headers += [
                value.rpartition(" ")[2] for value in self._expanded(server.headers).values()
            ]
        return Secrets(env, *headers, also=also)

    def needs(self, home: AgentHome, owners_directory: Path, directory: str) -> Needs:
        """What the agent must reach from a sandbox, in which it works in `directory`."""
        preset, profile = self.agent.preset, self.agent.profile
        in_home = home.provide()
        further = [owners_directory / name for name in preset.project_settings]
        further += [Path(self.env.get("OPENCODE_CONFIG", ""))] * preset.chooses_provider
        settings = home.settings_text(further)
        found = providers.access(
            preset.providers, preset.chooses_provider, self.env, settings, self.model
        )
        servers = profile.mcp_servers.values()
        urls = [
            *self._expanded(profile.env).values(),
            *(self._expand(s.url or "") for s in servers),
        ]
        configured = filter(None, (host_of(url) for url in urls if url.startswith("http")))
        commands = [self.command, *([s.command, *s.args] for s in servers if s.command)]
        programs = [shutil.which(words[0], path=self.env.get("PATH")) for words in commands]
        arguments = [word for words in commands for word in words[1:] if os.path.isfile(word)]
        files = [*filter(None, programs), *arguments, *self._files]
        # A provider's variable may name a file with its settings or its key.
        theirs = (value for name, value in self.env.items() if matches(name, found.variables))
        files += [value for value in theirs if value.startswith("/") and os.path.isfile(value)]
        return Needs(
            programs=[Path(file).absolute() for file in files],
            in_home=in_home,
            files=home.files(directory),
            variables=[*found.variables, *preset.env, *profile.env, gate.KEY_VARIABLE],
            withheld=[folder.moved_by.partition("/")[0] for folder in preset.folders],
            hosts=found.hosts,
            trusted_hosts=[*found.configured_hosts, *configured],
            served_ports=[self.status_server.port] if self.status_server else [],
        )

    def session_meta(self, cost_left: float | None) -> Json:
        meta = copy.deepcopy(dict(self.agent.preset.session))
        # With `prices`, the agent's own idea of the cost is not the one that counts.
        if cost_left and self.agent.preset.cost_limit_at and self.agent.profile.prices is None:
            *path, key = self.agent.preset.cost_limit_at
            place = meta
            for step in path:
                place = place[step]
            place[key] = cost_left
        return meta

    def mcp_servers(self, speaks_http: bool, as_reached: Callable[[str], str]) -> list[Json]:
        """`as_reached` gives the engine's address from where the agent runs."""
        url, token = as_reached(self.tools_url), self._given["MISSION_TOKEN"]
        ours = self.agent.preset.tools_server
        if speaks_http:
            servers = [_http(ours, url, {"Authorization": f"Bearer {token}"})]
        else:
            bridge = [sys.executable, "-P", "-m", f"{__package__}.bridge"]
            env = {"MISSION_TOOLS_URL": url, "MISSION_TOKEN": token}
            servers = [_stdio(ours, bridge, env)]
        for name, server in self.agent.profile.mcp_servers.items():
            if server.command:
                program = shutil.which(server.command, path=self.env.get("PATH")) or server.command
                servers.append(_stdio(name, [program, *server.args], self._expanded(server.env)))
            else:
                url = self._expand(server.url or "")
                servers.append(_http(name, url, self._expanded(server.headers)))
        return servers

    def _expand(self, text: str) -> str:
        """`${NAME}` keeps a secret in the environment, and out of mission.toml."""
        return re.sub(r"\$\{(\w+)\}", lambda match: self._given.get(match[1], ""), text)

    def _expanded(self, values: Mapping[str, str]) -> dict[str, str]:
        return {name: self._expand(value) for name, value in values.items()}


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _as_file(path: Path, text: str, mode: int = 0o600) -> str:
    """Write the file, and return its path. Other rounds may be reading it."""
    content = os.fsencode(text)
    if not (path.exists() and path.read_bytes() == content):  # a write waits for the disk
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with atomic_write(path) as draft:
            draft.write_bytes(content)
            draft.chmod(mode)
    return str(path)


def _pairs(values: Mapping[str, str]) -> list[Json]:
    return [{"name": name, "value": value} for name, value in values.items()]


def _http(name: str, url: str, headers: Mapping[str, str]) -> Json:
    return {"type": "http", "name": name, "url": url, "headers": _pairs(headers)}


def _stdio(name: str, command: list[str], env: Mapping[str, str]) -> Json:
    return {"name": name, "command": command[0], "args": command[1:], "env": _pairs(env)}
