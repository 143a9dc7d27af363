"""What answers requests. Engines know nothing of medicine."""
