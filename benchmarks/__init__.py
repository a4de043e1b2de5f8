"""Measurements against peers and public recordings. docs/benchmarks.md has the commands."""
