"""The analysis of runs: the measures of the paper and a few more, with their tests and tables."""
