"""Reading replies."""

METHOD = 2
"""Raise this when a stored reply may be read differently (docs/architecture.md)."""
