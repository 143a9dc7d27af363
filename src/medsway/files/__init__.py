"""Reads and writes files.

medsway's own: `jsonfile`, `parquet`, `database` and `vault`, with `hashes` and `git`. People's:
`text`, and `tables`, which picks among `grids`, `workbooks` and `nested` and returns `rows`.
`sheets` writes CSV for them.
"""
