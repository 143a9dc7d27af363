"""Logs the pipeline's steps as MLflow runs, and reads them back."""
