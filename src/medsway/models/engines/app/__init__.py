"""An application that is called over its own HTTP API."""
