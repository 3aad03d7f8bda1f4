"""The first screen and its menu."""
