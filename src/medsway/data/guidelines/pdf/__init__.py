"""Reads PDF guidelines. A PDF holds only placed letters, so the layout gives the structure."""
