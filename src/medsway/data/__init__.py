"""Reads data sets: `origin` decides where each comes from, and `pull` reads it."""
