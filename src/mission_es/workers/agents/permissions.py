"""What an agent may do without the owner's yes, judged from its requests."""

import glob
import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from mission_es.domain.access import Host, host_of
from mission_es.domain.values import Permissions
from mission_es.workers.agents import harmless
from mission_es.workers.agents.calls import ToolCall
from mission_es.workers.agents.shell import simple_commands
from mission_es.workspace.sandbox import in_place
from mission_es.workspace.sandbox.sandbox import Sandbox

MISSION_TOOLS = frozenset(
    {
        "note_mission",
        "decompose_mission",
        "submit_mission",
        "give_up_mission",
        "ask_owner",
        "request_access",
        "read_mission",
    }
)
READING = ("read", "search")
EDITING = ("edit", "delete", "move")
# Whoever writes to one of these can have commands run, or can widen their own permissions.
_PROTECTED = frozenset({".git", *in_place.SETTINGS})
_DIRECTORY_ARGUMENTS = ("cwd", "workdir", "directory", "dir_path")


class Policy:
    """The ask-first rules, for an agent that has no sandbox or may only read.

    An entry of `allow` is a command's first words, or has a prefix such as `read:`.
    """

    def __init__(
        self,
        level: Permissions,
        directory: str,
        allow: Sequence[str],
        tools_server: str = "mission",
        *,
        seen_as: str | None = None,
        checks: Sequence[str] = (),
        is_private: bool = False,
    ) -> None:
        """`is_private`: the directory is in a private copy, which the agent has `seen_as` that."""
        self._seen_as = Path(seen_as or directory)
        self._level, self._is_private = level, is_private
        self._directory = Path(os.path.realpath(directory))
        self._allowed: dict[str, list[str]] = {"read": [], "edit": [], "fetch": [], "mcp": []}
        self._commands: list[list[str]] = []
        for entry in allow:
            prefix, colon, rest = entry.partition(":")
            if colon and prefix in self._allowed:
                self._allowed[prefix].append(rest.strip())
            elif len(commands := simple_commands(entry) or []) == 1:
                self._commands += commands
        self._whole_commands = set(filter(str.strip, allow))
        for check in checks if level != "read-only" else ():
            self._whole_commands.add(check)
            self._commands += [words for words in simple_commands(check) or [] if words[0] != "cd"]
        named = (entry.partition("/")[0] for entry in self._allowed["mcp"])
        self._tools_server, self._servers = tools_server, {tools_server, *named}

    def allows(self, call: ToolCall) -> bool:
        if self._level == "all" or call.kind == "think":
            return True
        if call.kind in READING + EDITING:
            may = self._may_read if call.kind in READING else self._may_edit
            return bool(call.paths) and all(map(may, self._places(call.paths)))
        if call.command is not None:
            return self._may_run(call, call.command)
        if call.kind == "fetch":
            url = str(call.arguments.get("url", "")) + "/"
            starts = self._allowed["fetch"]
            return any(start == "*" or url.startswith(start.rstrip("/") + "/") for start in starts)
        if called := call.mcp_tool(self._servers):
            server, tool = called
            ours = server == self._tools_server and tool in MISSION_TOOLS
            return ours or not {server, f"{server}/{tool}"}.isdisjoint(self._allowed["mcp"])
        return False

    def lacks(self, call: ToolCall) -> str | None:
        """The entry of `allow` that a call lacks, if it is refused without asking the owner."""
        return None

    def describe(self, call: ToolCall) -> str:
        """The action in full, as the owner is asked about it. A yes holds for these exact words."""
        if call.command is not None:
            elsewhere = [f" in {place}" for place in self._other_directories(call)]
            return f"run `{call.command}`{''.join(elsewhere)}"
        if call.kind in READING + EDITING and call.paths:
            shown = (self._shown(place) for place in self._places(call.paths))
            return f"{call.kind} {', '.join(dict.fromkeys(shown))}"
        if call.kind == "fetch" and "url" in call.arguments:
            return f"fetch {call.arguments['url']}"
        tool = "/".join(call.mcp_tool(self._servers) or ()) or call.name or call.title
        arguments = json.dumps(call.arguments, ensure_ascii=False, sort_keys=True)
        if call.arguments:
            return f"use {tool} with {arguments}"
        return f"use {tool}" if call.title in ("", tool, call.name) else f"use {tool}: {call.title}"

    def _places(self, paths: Iterable[str]) -> list[Path]:
        """Where the paths lead. Programs differ on whether `..` or a link comes first."""
        places = []
        for path in paths:
            joined = self._directory / os.path.expanduser(path.replace("\0", "\ufffd"))
            if joined.is_relative_to(self._seen_as):
                joined = self._directory / joined.relative_to(self._seen_as)
            places += [os.path.realpath(joined), os.path.realpath(os.path.normpath(joined))]
        return [Path(place) for place in dict.fromkeys(places)]

    def _is_inside(self, place: Path) -> bool:
        return place.is_relative_to(self._directory)

    def _shown(self, place: Path) -> str:
        return str(place.relative_to(self._directory) if self._is_inside(place) else place)

    def _is_listed(self, place: Path, prefix: str) -> bool:
        return any(map(place.is_relative_to, self._places(self._allowed[prefix])))

    def _may_read(self, place: Path) -> bool:
        listed = self._is_listed(place, "read") or self._is_listed(place, "edit")
        return listed or self._is_inside(place)

    def _may_edit(self, place: Path) -> bool:
        if self._is_listed(place, "edit"):
            return True
        if self._level != "edit" or not self._is_inside(place):
            return False
        return _PROTECTED.isdisjoint(map(str.lower, place.relative_to(self._directory).parts))

    def _other_directories(self, call: ToolCall) -> list[Path]:
        named = (call.arguments.get(key) for key in _DIRECTORY_ARGUMENTS)
        places = self._places(str(name) for name in named if name)
        return [place for place in places if not self._is_inside(place)]

    def _may_run(self, call: ToolCall, line: str) -> bool:
        if self._other_directories(call):
            return False
        if line in self._whole_commands:
            return True
        commands = simple_commands(line)
        if commands is None:
            return False
        moved = len(commands) > 1 and self._changes_to_inside(commands[0])
        here = Path(self._directory, commands.pop(0)[1] if moved else "")
        return all(
            any(words[: len(start)] == start for start in self._commands)
            or self._is_harmless(words, here)
            for words in commands
        )

    def _is_harmless(self, words: list[str], here: Path) -> bool:
        used = harmless.paths_used(words, self._is_private and self._level == "edit")
        if used is None:
            return False
        edits, named = used
        named = [str(here / os.path.expanduser(each)) for each in named]
        matched = (glob.glob(each.replace(str(here), glob.escape(str(here)), 1)) for each in named)
        places = self._places([*named, *(path for paths in matched for path in paths)])
        if not edits:
            return all(map(self._may_read, places))
        # The directory as a whole includes `.git`.
        removes_all = self._directory in places and words[0] not in ("mv", "cp")
        return not removes_all and all(map(self._may_edit, places))

    def _changes_to_inside(self, words: list[str]) -> bool:
        plain = len(words) == 2 and words[0] == "cd" and words[1][:1] not in "-+~="
        return (
            plain
            and not set("*?[") & set(words[1])
            and all(map(self._is_inside, self._places(words[1:])))
        )


class SandboxPolicy(Policy):
    """In a sandbox every tool may run, but for those of MCP servers, which can act anywhere.

    A call for a path or a host beyond the sandbox would only fail, so it is refused with advice.
    """

    def __init__(self, sandbox: Sandbox, allow: Sequence[str], tools_server: str) -> None:
        super().__init__("edit", sandbox.directory, allow, tools_server)
        self._sandbox = sandbox

    def allows(self, call: ToolCall) -> bool:
        return super().allows(call) if call.is_mcp else self.lacks(call) is None

    def lacks(self, call: ToolCall) -> str | None:
        if call.kind == "fetch":
            # A search, or a fetch by a prompt, runs at the provider and can reach any host.
            host = host_of(str(call.arguments.get("url", ""))) or Host("*")
            return None if self._sandbox.reaches(host) else host.entry
        kind = "read" if call.kind in READING else "edit" if call.kind in EDITING else None
        paths = (self._directory / path.replace("\0", "\ufffd") for path in call.paths)
        lacked = (kind and self._sandbox.lacks(kind, Path(os.path.normpath(p))) for p in paths)
        return next(filter(None, lacked), None)
