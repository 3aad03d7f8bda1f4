"""Playing a market.

`run.py` ties a run to its file and its seats, `engine.py` plays one period, `fork.py` branches a
run, and `meter.py` keeps paid calls within the budget.
"""
