"""A model that is never called, because its replies were imported."""
