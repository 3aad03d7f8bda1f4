"""The record of a run: its entries, the file that holds them, and the state that they add up to.

Start with `state.py`, which shows how a list of entries becomes a `RunState`.
"""
