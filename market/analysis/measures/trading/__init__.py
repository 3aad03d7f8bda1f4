"""The measures that only a run of the trading game has. `../trades.py` holds their numbers."""
