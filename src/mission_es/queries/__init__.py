"""Every read, each with a typed answer from which its OpenAPI schema follows.

`reads.py` lists those that need only a store. `live.py` has those that look at a running engine.
"""
