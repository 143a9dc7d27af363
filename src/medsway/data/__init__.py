"""Where data sets come from, and one adapter for each."""
