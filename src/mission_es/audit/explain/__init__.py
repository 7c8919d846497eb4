"""Explaining from the log why a mission failed or waits: `mission why`."""
