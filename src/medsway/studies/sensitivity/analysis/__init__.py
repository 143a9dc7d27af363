"""From one model's scores to the study's tables."""
