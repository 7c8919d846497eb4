"""Settings, and the private files of the state directory."""
