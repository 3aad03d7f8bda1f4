"""One module for each provider's API.

A module's name is the scheme in `scheme:model`, and it defines `PROVIDER`. Every module here is
taken for a provider, so helper modules belong in the parent package.
"""
