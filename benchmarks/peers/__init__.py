"""One task tree on mission-es and on the tools that a user might pick instead.

Each `on_*` module has `running(url)`, an async context manager. It yields a coroutine function
that takes a root `Part`, and returns its result once that is committed. In every one of them, a
node's children are committed before they start.
"""
