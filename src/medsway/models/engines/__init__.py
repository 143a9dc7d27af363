"""One module or folder for each `engine:` of params.yaml. No engine imports another."""
