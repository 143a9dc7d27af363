"""From replies to scores, numbers and the report's files. An audit runs the same code."""
