"""What the engines share that load a model's weights into this process: embedded and vLLM."""
