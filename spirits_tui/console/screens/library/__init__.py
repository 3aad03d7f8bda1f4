"""Lists of runs to open: the user's past runs and the paper's."""
