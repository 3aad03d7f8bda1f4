"""Outside data, as people really save it, turned into ordinary runs."""
