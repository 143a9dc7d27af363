"""What `medsway upgrade` changes in a project's params.yaml and dvc.yaml."""
