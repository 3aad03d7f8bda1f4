"""What is said only of the forecasting game."""
