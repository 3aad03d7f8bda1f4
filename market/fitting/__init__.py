"""Learning stand-ins from recorded runs, and playing markets with them in place of models.

A stand-in forecasts as a model or a group of people did. How it does so is in `seats/stand_in/`.
"""
