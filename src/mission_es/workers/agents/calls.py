"""An agent's tool calls, pieced together from its updates and put into one form."""

import re
import shlex
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from mission_es.workers.agents.transport import Json, get_in, listed

_PATH_ARGUMENTS = ("path", "file_path", "filePath", "filepath", "notebook_path", "dir_path")
_PATCHED_FILE_ARGUMENTS = ("filePath", "movePath")


@dataclass
class ToolCall:
    kind: str = "other"
    title: str = ""
    name: str = ""
    """The agent's own name for the tool. Unlike `title`, the model has no influence on it."""
    arguments: Json = field(default_factory=dict)
    paths: list[str] = field(default_factory=list)
    status: str = "pending"
    recorded: bool = False
    last_output: str = ""
    began_at: float = field(default_factory=time.monotonic)
    edit_hash: int = 0
    """Tells one edit from another where the agent gives a diff but no arguments, as Gemini does."""

    @property
    def begun(self) -> bool:
        """False while the model is still writing the call. OpenCode fills in `cwd` at once."""
        return self.status != "pending" or bool(self.arguments.keys() - {"cwd"})

    @property
    def ended(self) -> bool:
        return self.status in ("completed", "failed")

    @property
    def command(self) -> str | None:
        if self.kind != "execute":
            return None
        command = self.arguments.get("command", self.title)
        return shlex.join(map(str, command)) if isinstance(command, list) else str(command)

    @property
    def is_mcp(self) -> bool:
        """Whether it calls an MCP server. OpenCode gives no name, only the title `SERVER_TOOL`."""
        if self.kind != "other" or self.name:
            return self.name.startswith("mcp__")
        own = self.title in ("external_directory", "doom_loop")
        return not own and re.fullmatch(r"[\w.-]+_[\w.-]+", self.title) is not None

    def __str__(self) -> str:
        label = self.command or self.title or self.name
        unnamed = [path for path in self.paths[:1] if path.rpartition("/")[2] not in label]
        return label if self.command else " ".join([label, *unnamed])

    def learn(self, update: Json) -> None:
        """Take in an update or a permission request. Each holds only some of the fields."""
        self.status = str(update.get("status") or self.status)
        if self.ended and get_in(update, "rawOutput", "metadata", "exit"):
            self.status = "failed"  # to OpenCode a command is completed whatever its exit status
        self.name = _name(update) or self.name
        if diffs := [
            part for part in listed(update.get("content")) if get_in(part, "type") == "diff"
        ]:
            self.edit_hash = hash(str(diffs))
        if self.ended and self.title:
            return
        self.title = str(update.get("title") or self.title)
        if get_in(update, "_meta", "is_mcp_tool_call") or self.name.startswith("mcp__"):
            self.kind = "other"  # Codex gives these the kind of a shell command
        elif update.get("kind") not in (None, "other"):
            self.kind = str(update["kind"])
        if isinstance(update.get("rawInput"), dict):
            self.arguments = self.arguments | update["rawInput"]
        self.paths = list(dict.fromkeys([*self.paths, *_paths(update)]))

    def mcp_tool(self, servers: Iterable[str]) -> tuple[str, str] | None:
        """The server and the tool, if this calls one of the given MCP servers."""
        if self.kind != "other":
            return None
        for server in sorted(servers, key=len, reverse=True):
            pattern = rf"(?:mcp__{re.escape(server)}__|{re.escape(server)}_)([\w.-]+)"
            if match := re.fullmatch(pattern, self.name or self.title):
                return server, match[1]
        return None


def _name(update: Json) -> str | None:
    meta, raw = update.get("_meta"), update.get("rawInput")
    if gemini := get_in(meta, "gemini-cli", "mcp"):
        return f"mcp__{get_in(gemini, 'server_name')}__{get_in(gemini, 'tool_name')}"
    if get_in(meta, "is_mcp_tool_call") and get_in(raw, "server"):
        return f"mcp__{get_in(raw, 'server')}__{get_in(raw, 'tool')}"
    name = update.get("name") or get_in(meta, "toolName")
    return str(name) if name else None


def _paths(update: Json) -> list[str]:
    """Every path in any field of the update. Permissions must check them all."""
    raw = update.get("rawInput")
    found = [get_in(raw, key) for key in _PATH_ARGUMENTS]
    for part in (*listed(update.get("locations")), *listed(update.get("content"))):
        found.append(get_in(part, "path"))
    for file in listed(get_in(raw, "files")):
        found += [get_in(file, key) for key in _PATCHED_FILE_ARGUMENTS]
    return [path for path in found if isinstance(path, str) and path]


def result_text(update: Json) -> str:
    texts = [get_in(part, "content", "text") for part in listed(update.get("content"))]
    texts.append(get_in(update, "_meta", "terminal_output_delta", "data"))
    texts += [
        get_in(part, "text") for part in listed(get_in(update, "rawOutput", "result", "content"))
    ]
    return "\n".join(text for text in texts if isinstance(text, str))
