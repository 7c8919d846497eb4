"""The owner's side: finding the engine of a store, starting one, and calling it."""
