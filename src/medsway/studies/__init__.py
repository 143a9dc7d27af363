"""The studies. They are pure: no files, network or MLflow."""

METHOD = 5
"""The version of the analysis that all studies share. Each study also has its own `method`."""
