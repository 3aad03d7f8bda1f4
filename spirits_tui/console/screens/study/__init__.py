"""Running a study, and reading its results."""
