"""What a reader is handed: tables, figures and the HTML page."""

METHOD = 8
"""Raise this when the same numbers may give other files under reports/ (docs/architecture.md)."""
