"""The trading game: a call market in which seats hold cash and shares, and send limit orders."""
