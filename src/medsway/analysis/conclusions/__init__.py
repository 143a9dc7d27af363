"""What the numbers allow us to say, worked out once for the page, the terminal and MLflow."""
