"""Replication packages: a folder with runs, their exhibits, and all that rebuilds them.

`pack.py` writes one, `manifest.py` is its stored format, and `rebuild.py` makes its derived files
again from its run files.
"""
