"""The games that a market can play. `base.py` has the interface, and each game has a folder."""
