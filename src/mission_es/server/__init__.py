"""The HTTP servers: the owners' API, the workers' API, the web panel, and observability."""
