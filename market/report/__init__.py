"""Draws figures, and writes the self-contained HTML report."""
