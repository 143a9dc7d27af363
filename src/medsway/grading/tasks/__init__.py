"""The kinds of answer that a case can ask for. Each task is one module."""
