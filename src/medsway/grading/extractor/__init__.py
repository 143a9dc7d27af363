"""Finds the option that a written reply commits to."""
