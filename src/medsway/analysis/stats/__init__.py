"""Intervals and tests on plain arrays."""

METHOD = 3
"""Raise this when the same counts may give another interval or p-value (docs/architecture.md)."""
