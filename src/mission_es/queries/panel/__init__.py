"""The reads that only the web panel needs. Their answers are no stable interface."""
