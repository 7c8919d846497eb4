"""Auditing with the log: explaining a mission, exporting it, and verifying the store."""
