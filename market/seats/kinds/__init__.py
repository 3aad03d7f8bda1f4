"""The kinds of seat, one in each module.

A module's name is the `kind` in `kind:name`, and its `SETTINGS` is the kind's settings class.
"""
