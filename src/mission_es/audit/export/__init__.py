"""The export file of a mission: writing, redacting, reading and checking it."""
