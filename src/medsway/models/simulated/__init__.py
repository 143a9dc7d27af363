"""A Python function in the place of a model."""
