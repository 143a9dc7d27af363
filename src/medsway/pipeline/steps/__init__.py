"""What a step depends on, how it runs, and what it records."""
