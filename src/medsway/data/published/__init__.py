"""Downloads published data sets, and reads their rows."""
