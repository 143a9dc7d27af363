"""Reads doses as people write them, and compares them. `tasks/dose.py` is the task."""
