"""One module for each maker's API.

Its name is the scheme in `scheme:model`, and it defines `PROVIDER`.
"""
