"""One module for each kind of seat.

Its name is the `kind` in `kind:name`, and it defines `SETTINGS`.
"""
