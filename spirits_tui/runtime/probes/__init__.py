"""The probes, as the commands and the Python API share them.

Each probe's module has a `prepare`, which checks its arguments, reads its files and returns a
`Probe` without asking any model. The caller then has the cost agreed to, asks the questions and
takes the tables, all through that `Probe`.
"""
