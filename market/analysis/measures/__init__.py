"""The measures of one run, or of one seat in a run."""
