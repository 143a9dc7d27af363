"""Reading replies."""

METHOD = 4
"""Raise this when a stored reply may be read differently (docs/architecture.md)."""
