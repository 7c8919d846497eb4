"""The read side: rows taken from the same fold that the engine runs on, and queries over them."""
