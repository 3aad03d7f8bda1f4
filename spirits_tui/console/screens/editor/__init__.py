"""Building a line-up of seats."""
