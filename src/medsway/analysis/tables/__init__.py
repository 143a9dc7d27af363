"""The tables that every study gets."""
