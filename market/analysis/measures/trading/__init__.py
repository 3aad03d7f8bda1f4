"""The numbers and the measures that only a run of the trading game has."""
