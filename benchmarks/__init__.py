"""Run by `scripts/benchmark`. docs/performance.md has the figures."""
