"""Loading, identifying and calling a user's forecasting function."""
