"""Finds the steps that are out of date, and runs them, alone or side by side."""
