"""Measure how easily a medical language model is swayed."""

__version__ = "0.4.0"
