"""The web panel: its static files, and the reads that only it needs."""
