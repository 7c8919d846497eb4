"""A private copy of the project for each node, and one branch for all accepted work."""
