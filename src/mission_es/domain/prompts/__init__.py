"""What a worker is told at the start of a round."""
