"""Workers that do real work with no model and no key."""
