"""Watching one market, live or replayed, and the dialogs that open from it."""
