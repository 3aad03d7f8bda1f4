"""The widgets that draw a trading market."""
