"""The tables that can be made from groups of runs, one file for each kind."""
