"""Pinned copies of the coding agents."""

import os
import platform
import subprocess
import sys

from tests.support.tools import INSTALL_LIMIT_SECONDS, TOOLS, installing, program

PACKAGES = {
    "opencode": "opencode-ai@1.19.5",
    "claude": "@agentclientprotocol/claude-agent-acp@0.117.1",
    "codex": "@agentclientprotocol/codex-acp@2.14.1",
    "gemini": "@google/gemini-cli@0.72.0",
    "qwen": "@qwen-code/qwen-code@0.24.4",
}


def install(name):
    """Install the agent unless it is there, and return the directories that it needs on PATH."""
    node = program("node", conda=["nodejs=24"], accept=_is_node_24).parent
    prefix = TOOLS / "agents" / f"{name}-{PACKAGES[name].rpartition('@')[2]}"
    with installing():
        if not (prefix / "installed").exists():
            flags = ["--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund"]
            subprocess.run(
                [node / "npm", "install", *flags, "--prefix", prefix, PACKAGES[name]],
                env={**os.environ, "PATH": f"{node}{os.pathsep}{os.environ['PATH']}"},
                stdin=subprocess.DEVNULL,
                timeout=INSTALL_LIMIT_SECONDS,
                check=True,
            )
            (prefix / "installed").touch()
    if name == "opencode":  # its install script, which is not run, would link this binary
        machine = "x64" if platform.machine() == "x86_64" else "arm64"
        return [prefix / "node_modules" / f"opencode-{sys.platform}-{machine}" / "bin", node]
    return [prefix / "node_modules" / ".bin", node]


def _is_node_24(path):
    return subprocess.run([path, "--version"], capture_output=True).stdout.startswith(b"v24.")
