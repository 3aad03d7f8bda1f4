"""Runs pooled into groups by their labels, with the means of their measures."""
