"""Supervising workers' processes: starting and ending them, their output and their usage."""
