"""The owner's tools for the user's own agent."""

import os
import sys
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter

from mission_es.cli import options, terminal
from mission_es.domain.refusal import Refusal

SET_UP = """\
set-up, one line for each client:
  Claude Code  claude mcp add mission -- mission mcp
  Codex        codex mcp add mission -- mission mcp
  Gemini       gemini mcp add mission mission mcp
  Qwen         qwen mcp add mission mission mcp
  OpenCode     in opencode.json: "mcp":{"mission":{"type":"local","command":["mission","mcp"]}}
"""


def mcp_arguments(parser: ArgumentParser) -> None:
    parser.epilog, parser.formatter_class = SET_UP, RawDescriptionHelpFormatter
    options.worker(parser)
    options.common(parser)


def mcp(arguments: Namespace) -> None:
    import asyncio

    from mcp.server.stdio import stdio_server

    from mission_es.client.mcp_tools import server

    if os.environ.get("MISSION_NODE"):  # a worker's agent starts the user's MCP servers too
        raise Refusal("no-authority", "A mission's worker doesn't get the owner's tools.")
    if arguments.json:
        raise Refusal("bad-input", "`mission mcp` speaks only MCP; leave out --json.")
    session = options.session(arguments)
    defaults = {
        "agent": arguments.agent,
        "command": arguments.command,
        "function": arguments.worker,
    }
    tools = server(lambda _: session, defaults)

    async def serve() -> None:
        async with stdio_server() as (incoming, outgoing):
            await tools.run(incoming, outgoing, tools.create_initialization_options())

    if sys.stdin.isatty():
        terminal.print_err(f"This is for an MCP client to start.\n{SET_UP}")
    asyncio.run(serve())
