"""The tables that take another form once there is a trading run among the groups."""
