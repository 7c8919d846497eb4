"""The running engine: it commits what the domain decides, and then carries it out.

Start with `flow.py`. The engine reaches the outside only through `Store`, `Probe` and `Worker`, and
time only through the event loop and a clock. So the same code runs in production and on virtual
time.
"""
