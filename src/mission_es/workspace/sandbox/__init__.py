"""The sandbox: what a worker's processes see of the machine, and what they may reach.

A `Policy` lists the directories, hosts and ports. It is enforced by wrapping the command line, so
it works the same on the engine's machine and on a Ray cluster:

    with mounts:     launcher ── bubblewrap ── entrypoint, which becomes the command
    without mounts:  launcher ── a child that restricts itself, and becomes the command

The launcher stays outside. It runs the proxy through which alone the network can be reached.
"""
