"""The kinds of worker, and the supervision of their processes."""
