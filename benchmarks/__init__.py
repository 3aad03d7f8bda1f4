"""Speed and memory, measured side by side.

`make bench` runs them all; docs/performance.md has the figures.
"""
