"""The shell around the domain: it commits what is decided, and then makes it happen.

It reaches the outside only through its ports, `Store`, `Probe` and `Worker`, and time only through
the event loop and a clock. So the same code runs in production and under a virtual clock.
"""
