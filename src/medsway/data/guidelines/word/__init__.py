"""Reads Word guidelines."""
