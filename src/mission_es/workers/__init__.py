"""The kinds of worker: agent, command, function and review."""
