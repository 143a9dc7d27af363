"""Which version of each model the project is on: identities, epochs and drift alarms."""
