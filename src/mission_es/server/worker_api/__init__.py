"""The API through which workers call the engine: HTTP and MCP on loopback, with a claim's token."""
