"""What a step depends on, what it reads, and what it records."""
