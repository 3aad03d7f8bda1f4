"""Serves a class to browsers and programs, in the event loop that plays it. See `hosting.py`."""
