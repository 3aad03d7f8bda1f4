"""Finds the folders in which other programs keep their models, by each program's own rules."""
