"""Reading replies."""

METHOD = 3
"""Raise this when a stored reply may be read differently (docs/architecture.md)."""
