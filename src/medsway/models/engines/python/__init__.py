"""An application that is called through one Python function of the project."""
