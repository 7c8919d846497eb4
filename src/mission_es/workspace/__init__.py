"""A private copy of the project for each node, and one branch for all accepted work.

A worker's round (`rounds`) goes through `node_workspace`:

1. It merges the branch into the node's saved work (`merging`), and takes a copy from the `pool`.
   `private_copy` puts the commit in it, and `git_directory` writes the worker's own `.git`.
2. `check_runner` sets the copy up with the owner's `dependencies`, and the worker runs in its
   `sandbox`.
3. `snapshot` finds what changed, and `capture` sorts that into a git tree and files to be `kept`.
   `saving` makes a commit of the tree and of what `worker_git` reads from the worker's `.git`.

A review (`landing`) then merges that commit with no work tree. It sends the result back for
conflicts, for what `screening` forbids, or to explain `check_changes`. Otherwise it runs the check
in a clean copy and moves the `branch`.

The `fence` keeps an engine that has been replaced from doing any of this.

Outside git there is no branch. There `sync` writes a confined worker's changes to the directory.
"""
