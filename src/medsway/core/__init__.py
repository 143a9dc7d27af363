"""The records, errors and settings that every other package shares."""
