"""Naming whoever gave a command."""

from mission_es.domain.state import Mission


def actor(mission: Mission, by: str) -> str:
    """Who gave a command, in words. Only its owner and the operator can steer a mission."""
    return "the owner" if by == mission.owner else "the operator"
