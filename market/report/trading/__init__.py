"""The figures and the methods of the trading game."""
