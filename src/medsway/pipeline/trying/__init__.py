"""Puts one case to one model, as a run would, and writes to nothing but the journal.

`case` reads a typed-in case, `planning` makes its trials, and `asking` answers and scores them.
"""
