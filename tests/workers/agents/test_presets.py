import subprocess
import sys

import pytest

from mission_es.config.settings import MissionSettings
from mission_es.domain.refusal import Refusal
from mission_es.workers.agents import opencode, presets
from mission_es.workers.agents.startup_check import try_start


def settings(**profiles):
    return MissionSettings(agents=profiles)


def test_without_a_name_the_agent_on_the_path_is_taken(tmp_path):
    (tmp_path / "gemini").touch(0o755)
    spec = presets.choose(MissionSettings(model="flash"), {"PATH": str(tmp_path)})
    assert (spec.target, spec.model, spec.permissions) == ("gemini", "flash", "edit")


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        (None, "npm install -g opencode-ai"),
        ("claude", "npm install -g @agentclientprotocol/claude-agent-acp"),
        ("clod", "choose from claude, opencode"),
    ],
)
def test_a_missing_agent_is_refused_with_the_way_to_get_one(tmp_path, name, advice):
    with pytest.raises(Refusal, match=advice) as refused:
        presets.find(name, MissionSettings(), {"PATH": str(tmp_path)})
    assert refused.value.code == "no-worker"


@pytest.mark.parametrize(
    ("profile", "command"),
    [
        ({"preset": "opencode", "args": ["--pure"]}, "opencode acp --pure"),
        ({"preset": "opencode", "command": "npx opencode-ai"}, "npx opencode-ai acp"),
        ({"preset": "opencode", "command": "/opt/oc acp"}, "/opt/oc acp"),
        ({"command": "goose", "args": ["acp"]}, "goose acp"),
    ],
)
def test_a_profile_changes_a_preset_or_stands_alone(profile, command):
    assert " ".join(presets.resolve("mine", settings(mine=profile)).command) == command


@pytest.mark.parametrize(
    "profile",
    [{}, {"preset": "clod"}, {"command": "a 'b"}, {"command": "a", "mcp_servers": {"docs": {}}}],
)
def test_a_profile_that_cannot_work_is_named(profile):
    with pytest.raises(Refusal, match=r"agents\.mine"):
        presets.profiles(settings(mine=profile))


def test_finding_an_agent_imports_neither_sdk():
    code = "import sys, mission_es.workers.agents.presets; print({'acp', 'mcp'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


async def test_a_trial_start_names_the_agent_and_sends_no_prompt(fake):
    assert await try_start(presets.resolve("fake", settings(fake=fake.profile()))) == "fake 1.0"
    assert fake.prompts == []


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("sh -c 'echo Error: old Node >&2; exit 3'", "exited with status 3: Error: old Node"),
        ("no-such-agent", "no such program"),
        ("sleep 60", "did not answer"),
    ],
)
async def test_a_trial_start_says_why_it_failed(command, reason):
    agent = presets.resolve("mine", settings(mine={"command": command}))
    with pytest.raises(Refusal, match=reason):
        await try_start(agent, limit_s=0.2 if "sleep" in command else 60)


@pytest.mark.parametrize("shell", ["", "/usr/bin/fish", "/nowhere/zsh"])
def test_opencode_gets_bash_for_a_shell_that_it_could_not_use(tmp_path, shell):
    (tmp_path / "bash").touch(0o755)
    assert opencode.real_shell({"SHELL": shell, "PATH": str(tmp_path)}) == str(tmp_path / "bash")
