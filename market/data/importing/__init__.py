"""Turns other experiments' data, as people really save it, into ordinary runs.

`runs.import_runs` is the entry point. A file goes through three stages:

1. `sheets_with_prices` reads it into `Sheet`s of cells under headings, whatever its format.
2. `read_layout` finds the role of each column (price, period, seat and so on), drops the rows that
   are not data, and parses the numbers.
3. `runs.py` splits the rows into runs, works out each run's economy, and checks its prices against
   its forecasts.

Throughout, a `position` is the index of a column, and a `row` is an index into a sheet's columns.
"""
