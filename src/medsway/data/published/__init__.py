"""Published data sets: where each lives, how it is fetched and how its rows are read."""
