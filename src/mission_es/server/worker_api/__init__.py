"""The workers' door to the engine: HTTP and MCP on loopback, opened by a claim's token."""
