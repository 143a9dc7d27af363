"""What changed between two sets of results, and which findings moved."""
