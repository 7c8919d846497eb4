"""Keeping a directory of the owner's and a worker's copy of it the same, while both are in use.

`two_way` compares each `side` with a record of how it was last left, and copies the `changes` to
the other. It destroys nothing that the owner wrote: such a file is kept before it is replaced.
"""
