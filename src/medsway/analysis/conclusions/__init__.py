"""What the numbers allow us to say. It is worked out once, and everything else only shows it."""
