"""Exports runs as CSV, and reads run files and other experiments' data as runs."""
