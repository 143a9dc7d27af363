"""From scores to tables, and from tables to conclusions. It is the same for every study."""
