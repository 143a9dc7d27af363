"""Intervals and tests on plain arrays."""

METHOD = 4
"""Raise this when the same counts may give another interval or p-value (docs/architecture.md)."""
