"""What is said only of the trading game."""
