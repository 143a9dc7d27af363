"""Guidelines that were saved by Word."""
