"""The built-in factors: ways to tell the same case that should not change its answer."""
