"""The participants of a market. `base.py` says what a seat is, and `kinds/` has each kind."""
