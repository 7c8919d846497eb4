"""The real engine on virtual time: the base of tests, what-if runs and fuzzing."""
