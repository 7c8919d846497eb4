"""The owners' HTTP API: its routes, authentication and OpenAPI document."""
