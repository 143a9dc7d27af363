"""Loads a study and its data, so that it can plan its trials."""
