"""The agents that work without set-up, and finding one on this machine. Cheap to import."""

import os
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from mission_es.config.settings import MissionSettings, Profile
from mission_es.domain.refusal import Refusal
from mission_es.domain.values import Budget, WorkerSpec
from mission_es.workers.agents import gate


@dataclass(frozen=True)
class Folder:
    """One of the directories that an agent keeps in the home directory."""

    path: str
    moved_by: str = ""
    """The variable that may name another place, and after a slash the directory within that."""
    settings: tuple[str, ...] = ()
    """Patterns of the entries that a sandbox gets copies of."""
    logins: tuple[str, ...] = ()


_EXTENSIONS = ("*.md", "agents", "commands", "skills", "rules", "extensions", "policies")
_SHARED_SKILLS = Folder(".agents", settings=("skills",))


@dataclass(frozen=True)
class Preset:
    """How to start an agent so that it asks for permission, and has the mission tools at once."""

    command: tuple[str, ...] = ()
    package: str | None = None
    """On npm."""
    env: Mapping[str, Any] = field(default_factory=dict)
    """A value that is not text is passed as JSON."""
    files: Mapping[str, Any] = field(default_factory=dict)
    """Variables that name a file, and the JSON that it holds."""
    user_settings: Mapping[str, Any] = field(default_factory=dict)
    """Added to a copy of the user's `settings.json`, which is in its first folder."""
    session: Mapping[str, Any] = field(default_factory=dict)
    """The `_meta` of a conversation."""
    tools_server: str = "mission"
    """Under this name the workers' tools hide the owner's, which the user may have set up."""
    resume_command: tuple[str, ...] = ()
    """Followed by a conversation's id, it opens that in the agent's own terminal interface."""
    asking_mode: str | None = None
    unrestricted_mode: str | None = None
    model_flag: str | None = None
    model_variable: str | None = None
    """With neither, the model is chosen over the protocol."""
    reports_cost: bool = False
    cost_limit_at: tuple[str, ...] = ()
    """The place in `session` for the dollars that the agent may spend."""
    reports_thoughts_apart: bool = False
    """Its counts of output and of all tokens leave out those for thinking."""
    needs_title: bool = False
    """Without one it has a model name the conversation, and reports no tokens for that."""
    stops_loops: bool = False
    """It ends a turn with `max_turn_requests` when it finds its model in a loop."""
    reports_context_per_call: bool = False
    """It says how full the context is once for each model call."""
    saves_usage: bool = False
    """Mid-turn, the history that it saves says more of its usage than the protocol does."""
    saves_only_usable_answers: bool = False
    """A call whose answer it rejects, such as an empty one, is missing from that history."""
    saves_failed_calls: bool = False
    """Only that history shows that it is retrying."""
    has_status_server: bool = False
    has_statistics: bool = False
    """Asked over the protocol, it gives a count of all its calls."""
    counts_call_after_tools: bool = False
    """It counts a model call once that call's tools have ended, and never if they are cancelled."""
    hook_ends_turn: bool = False
    """The gate's answer can end its turn. Any other agent is cancelled while it waits there."""
    forgets_cancelled_turn: bool = False
    """Cancelled during a model call, it drops the whole turn from its history, prompt and all.
    It also drops a prompt whose first call fails.
    """
    exit_patience_s: float = 1
    """How long it gets to exit by itself once its input is closed."""
    providers: tuple[str, ...] = ()
    chooses_provider: bool = False
    """It works with any provider, and the name of its model says with which."""
    folders: tuple[Folder, ...] = ()
    state_file: str | None = None
    """A file in the home directory that has its account, beside a list of the owner's projects."""
    reads: tuple[str, ...] = ()
    """What else it must read in the home directory."""
    project_settings: tuple[str, ...] = ()
    """Files of a project that can name its provider."""


# Subagents are off in every preset: their spending is reported late or never, and a node
# that needs help has children.
PRESETS = {
    "claude": Preset(
        ("claude-agent-acp",),
        "@agentclientprotocol/claude-agent-acp",
        resume_command=("claude", "--resume"),
        env={
            # Otherwise it moves a slow command to the background, and ends its turn to wait.
            "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
            "BASH_DEFAULT_TIMEOUT_MS": str(20 * 60_000),
            "BASH_MAX_TIMEOUT_MS": str(24 * 3_600_000),
            "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",  # it lies outside the working directory
            "CLAUDE_CODE_DISABLE_CRON": "1",
            "CLAUDE_CODE_DISABLE_WORKFLOWS": "1",  # a keyword in a prompt starts dozens of agents
        },
        session={
            "claudeCode": {
                "emitRawSDKMessages": [
                    {"type": "system", "subtype": "api_retry"},
                    {"type": "stream_event"},
                    {"type": "result"},
                ],
                "options": {
                    "disallowedTools": [
                        "Agent",
                        "Task",
                        "ListAgents",
                        "SendMessage",
                        "Workflow",
                        "ScheduleWakeup",
                        "Monitor",
                        "RemoteTrigger",
                        "EnterPlanMode",
                        "EnterWorktree",
                    ],
                    "settings": {
                        "permissions": {"ask": ["Edit", "Write", "NotebookEdit"]},
                        "hooks": {"PostToolBatch": [{"hooks": [gate.hook()]}]},
                    },
                },
            }
        },
        asking_mode="default",
        model_variable="ANTHROPIC_MODEL",  # over the protocol, it calls the model to check a name
        reports_cost=True,
        cost_limit_at=("claudeCode", "options", "maxBudgetUsd"),
        needs_title=True,
        saves_usage=True,
        hook_ends_turn=True,
        providers=("anthropic",),
        folders=(
            Folder(
                ".claude",
                "CLAUDE_CONFIG_DIR",
                (*_EXTENSIONS, "settings.json", "hooks", "plugins", "output-styles"),
                (".credentials.json",),
            ),
        ),
        state_file=".claude.json",
        reads=("Library/Keychains/login.keychain-db",),  # where its login is on macOS
        project_settings=(".claude/settings.json", ".claude/settings.local.json"),
    ),
    "opencode": Preset(
        ("opencode", "acp"),
        "opencode-ai",
        resume_command=("opencode", "--session"),
        env={
            "OPENCODE_PERMISSION": {
                "*_*": "ask",  # the tools of MCP servers
                "read": {"*": "ask", "*/opencode/tool-output/*": "allow"},  # its own long outputs
                **dict.fromkeys(("edit", "bash", "webfetch", "websearch"), "ask"),
                "external_directory": "ask",
                "task": "deny",  # a subagent's requests reach no client, so it waits for ever
            }
        },
        reports_cost=True,
        has_status_server=True,
        counts_call_after_tools=True,
        providers=("opencode",),
        chooses_provider=True,
        folders=(
            Folder(".config/opencode", "XDG_CONFIG_HOME/opencode", ("*",)),
            Folder(".cache/opencode", "XDG_CACHE_HOME/opencode", ("*",)),
            Folder(".local/share/opencode", "XDG_DATA_HOME/opencode", ("bin",), ("auth.json",)),
            Folder(".local/state/opencode", "XDG_STATE_HOME/opencode", ("model.json",)),
            _SHARED_SKILLS,
        ),
        project_settings=("opencode.json", "opencode.jsonc", ".opencode/opencode.json"),
    ),
    "codex": Preset(
        ("codex-acp",),
        "@agentclientprotocol/codex-acp",
        resume_command=("codex", "resume", "--no-daemon"),
        env={
            "CODEX_CONFIG": {
                "mcp_optional_startup_grace_ms": 15_000,
                # Otherwise newer models have to search for the tools from inside a script.
                "features.code_mode.direct_only_tool_namespaces": ["mcp__worker"],
                "features.multi_agent": False,
                "features.multi_agent_v2": False,
                "features.goals": False,  # with a goal, it starts turns of its own
                "features.memories": False,
                "agents.interrupt_message": False,  # it would say that the user stopped it
            }
        },
        needs_title=True,
        saves_usage=True,
        tools_server="worker",  # of two servers with one name, it keeps the user's
        asking_mode="read-only",
        unrestricted_mode="agent-full-access",
        exit_patience_s=0.1,  # its adapter outlives Codex itself by seconds, on a stale timer
        providers=("openai",),
        folders=(
            Folder(".codex", "CODEX_HOME", (*_EXTENSIONS, "*.toml", "prompts"), ("auth.json",)),
            _SHARED_SKILLS,
        ),
        reports_context_per_call=True,
    ),
    "gemini": Preset(
        ("gemini", "--acp"),
        "@google/gemini-cli",
        resume_command=("gemini", "--resume"),
        env={
            "GEMINI_CLI_TRUST_WORKSPACE": "true",  # in other folders it connects no MCP server
            "GEMINI_CLI_NO_RELAUNCH": "true",  # it would start twice, to get a larger heap
        },
        # It has a file for system defaults too, but ignores one that root does not own.
        user_settings={
            # These call a model themselves, and their tokens go unreported. Its fetch also
            # has Google's servers read the page, where no sandbox or allow-list applies.
            "tools": {
                "exclude": ["invoke_agent", "web_fetch", "google_web_search", "enter_plan_mode"]
            },
            "experimental": {"enableAgents": False},
            # Likewise its choice of a model for each turn, its check for loops, and its summary of
            # a long conversation. It still drops old tool output, which takes no call.
            "model": {"name": "pro", "disableLoopDetection": True, "compressionThreshold": 2},
            "hooks": {"BeforeModel": [{"hooks": [gate.hook(gate.HOOK_LIMIT_S * 1000)]}]},
        },
        reports_thoughts_apart=True,
        stops_loops=True,
        saves_usage=True,
        saves_only_usable_answers=True,
        hook_ends_turn=True,
        forgets_cancelled_turn=True,
        providers=("google",),
        folders=(
            Folder(
                ".gemini",
                "GEMINI_CLI_HOME/.gemini",
                (*_EXTENSIONS, "settings.json", ".env", "google_accounts.json", "gemini-cred*"),
                ("oauth_creds.json",),
            ),
            _SHARED_SKILLS,
        ),
        project_settings=(".gemini/settings.json",),
        asking_mode="default",
        model_flag="--model",
        reports_context_per_call=True,
    ),
    "qwen": Preset(
        ("qwen", "--acp"),
        "@qwen-code/qwen-code",
        resume_command=("qwen", "--resume"),
        env={
            "QWEN_CODE_LEGACY_MCP_BLOCKING": "1",
            "QWEN_CODE_NO_RELAUNCH": "true",  # it would start twice, to get a larger heap
        },
        has_statistics=True,
        saves_failed_calls=True,
        providers=("alibaba", "openai"),
        folders=(
            Folder(
                ".qwen", "QWEN_HOME", (*_EXTENSIONS, "settings.json", ".env"), ("oauth_creds.json",)
            ),
            _SHARED_SKILLS,
        ),
        project_settings=(".qwen/settings.json",),
        files={
            "QWEN_CODE_SYSTEM_DEFAULTS_PATH": {
                "tools": {"toolSearch": {"threshold": 100}},
                "permissions": {
                    "deny": [
                        "agent",
                        "list_agents",
                        "send_message",
                        "enter_worktree",
                        "exit_worktree",
                        "enter_plan_mode",
                        "cron_create",
                        "cron_delete",
                        "cron_list",
                        "loop_wakeup",
                        "monitor",
                    ]
                },
                # These call the model in the background, and their tokens go unreported.
                "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
                # It would go on retrying for 40 minutes.
                "model": {"generationConfig": {"maxRetries": 0}},
                "ui": {"enableFollowupSuggestions": False},
            }
        },
        asking_mode="default",
        model_flag="--model",
    ),
}


@dataclass(frozen=True)
class Agent:
    """A preset, with whatever the user's profile changes."""

    name: str
    preset: Preset
    profile: Profile
    command: tuple[str, ...]

    @property
    def how_to_install(self) -> str:
        if self.preset.package and not self.profile.command:
            return f"install it with `npm install -g {self.preset.package}`"
        return f"install it, or change agents.{self.name}.command in mission.toml"

    def program(self, env: Mapping[str, str]) -> str | None:
        """Where its program is, if it is installed."""
        return shutil.which(self.command[0], path={**env, **self.profile.env}.get("PATH"))


def names(settings: MissionSettings) -> list[str]:
    """The user's profiles, then the presets: the order in which `find` looks for one."""
    return list(dict.fromkeys([*settings.agents, *PRESETS]))


def resolve(name: str, settings: MissionSettings) -> Agent:
    if name not in names(settings):
        raise Refusal(
            "no-worker",
            f"There is no agent {name!r:.60}; choose from {', '.join(names(settings))}, "
            "or add a profile to mission.toml.",
        )
    profile = settings.agents.get(name) or Profile()
    preset = PRESETS.get(profile.preset or name, Preset())
    if not preset.command and (profile.preset or not (profile.command or "").strip()):
        raise Refusal(
            "bad-setting",
            f"The profile agents.{name} needs a command, or one of these as its preset: "
            f"{', '.join(PRESETS)}.",
        )
    for server, given in profile.mcp_servers.items():
        if server == preset.tools_server or bool(given.command) == bool(given.url):
            raise Refusal(
                "bad-setting",
                f"The setting agents.{name}.mcp_servers.{server} needs either a command or a url, "
                f"and a name other than {preset.tools_server}.",
            )
    return Agent(name, preset, profile, _command(name, preset, profile))


def find(name: str | None, settings: MissionSettings, env: Mapping[str, str] = os.environ) -> Agent:
    """The agent of that name, else the configured one, else the first that is installed."""
    if name := name or settings.agent:
        agent = resolve(name, settings)
        if agent.program(env):
            return agent
        raise Refusal(
            "no-worker",
            f"The agent {name} needs {agent.command[0]}, which is not on PATH; "
            f"{agent.how_to_install}.",
        )
    for name in names(settings):
        if (agent := resolve(name, settings)).program(env):
            return agent
    ways = "".join(f"\n  npm install -g {preset.package}" for preset in PRESETS.values())
    raise Refusal(
        "no-worker",
        f"No coding agent is on PATH. Give --command or --worker, or install one:{ways}",
    )


def choose(settings: MissionSettings, env: Mapping[str, str]) -> WorkerSpec:
    """The worker for a new mission."""
    return _spec(find(None, settings, env), settings, settings.model)


def profiles(settings: MissionSettings) -> dict[str, WorkerSpec]:
    """The workers that a child may name."""
    return {name: _spec(resolve(name, settings), settings) for name in settings.agents}


def is_confined(settings: MissionSettings) -> bool:
    return settings.sandbox is not False and settings.permissions != "all"


def fallback(settings: MissionSettings, env: Mapping[str, str]) -> tuple[WorkerSpec, ...]:
    """The agents that take over in an outage. One that is missing is refused now, not at night."""
    agents = [find(name, settings, env) for name in settings.fallback]
    return tuple(_spec(a, settings).model_copy(update={"allow": a.profile.allow}) for a in agents)


def budget(settings: MissionSettings, names: Sequence[str]) -> Budget | None:
    """The budget of a mission that may run these agents. Only `none` leaves it without a limit."""
    agents = [resolve(name, settings) for name in names]
    unpriced = [agent for agent in agents if agent.profile.prices is None]
    for agent in unpriced:
        if settings.max_cost not in (None, "none") and not agent.preset.reports_cost:
            raise Refusal(
                "bad-setting",
                f"The agent {agent.name} reports no cost, so a cost limit could not be kept; "
                "set `prices` in its profile, or limit tokens instead.",
            )
    # An agent without a preset may report cost or not, and OpenCode only for models it knows.
    never = [agent for agent in unpriced if agent.preset.command and not agent.preset.reports_cost]
    maybe_not = any(a.preset.chooses_provider or not a.preset.reports_cost for a in unpriced)
    return settings.budget(default_cost=len(never) < len(agents), default_tokens=maybe_not)


def _spec(agent: Agent, settings: MissionSettings, model: str | None = None) -> WorkerSpec:
    profile = agent.profile
    return WorkerSpec(
        kind="agent",
        target=agent.name,
        model=model or profile.model,
        permissions=settings.permissions,
        allow=(*settings.allow, *profile.allow),
        provider=profile.provider or agent.name,
        checks=(profile.check,) if profile.check else (),
        sandbox=is_confined(settings) or None,
    )


def _command(name: str, preset: Preset, profile: Profile) -> tuple[str, ...]:
    try:
        program, *given = shlex.split(profile.command or "") or preset.command[:1]
    except ValueError as error:
        raise Refusal(
            "bad-setting", f"The setting agents.{name}.command is not valid: {str(error).lower()}."
        ) from None
    needed = [word for word in preset.command[1:] if word not in (*given, *profile.args)]
    return (os.path.expanduser(program), *given, *needed, *profile.args)
