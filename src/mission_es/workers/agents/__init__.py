"""Coding agents as workers, over the Agent Client Protocol."""
