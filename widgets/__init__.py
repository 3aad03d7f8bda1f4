"""Widgets: given state, they draw it."""
