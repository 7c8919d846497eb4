"""A git worktree for each node, and one branch on which the accepted work comes together."""
