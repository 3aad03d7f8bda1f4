PATIENCE = 120
"""Seconds after which a wait has failed. No test passes or fails by being quicker or slower."""
