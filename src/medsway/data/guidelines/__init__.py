"""Reads a user's own guidelines, vignettes and pairs of excerpts, for the sham study."""
