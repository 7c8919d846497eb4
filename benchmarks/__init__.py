"""Run by `scripts/benchmark`. docs/performance.md has the method of each."""
