"""Open weights on the user's own GPUs, through vLLM."""
