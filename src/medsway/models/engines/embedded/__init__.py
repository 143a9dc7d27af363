"""A transformers model in this process, which computes each shared prefix once."""
