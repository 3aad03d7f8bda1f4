"""Runs as data: exports, and outside files read as runs."""
