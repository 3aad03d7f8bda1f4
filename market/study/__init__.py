"""Studies: many runs from one file, in groups, repeats and sweeps.

`design.py` turns a study file into a `Study`, `folder.py` finds out which of its runs are done,
`runner.py` plays the others, and `results.py` makes the tables.
"""
