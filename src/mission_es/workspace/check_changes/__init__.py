"""Finding changes by which work could pass its check without meeting it.

No program can tell whether a changed test is weaker, so this errs on the side of naming it. Only
additions to tests pass unnamed, unless they skip or disable something.
"""
