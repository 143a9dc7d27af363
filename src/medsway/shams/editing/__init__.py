"""Makes one edit that would harm a patient, and writes the two excerpts that differ by it."""
