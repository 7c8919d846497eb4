"""What the log is for: explaining a mission, carrying it elsewhere, and checking the store."""
