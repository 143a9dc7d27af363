"""A project's dvc.yaml, dvc.lock and cache, and the user's files that DVC tracks."""
