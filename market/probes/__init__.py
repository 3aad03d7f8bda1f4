"""Probes: questions put to a model outside a market.

`aggressiveness`, `classify` and `leakage` build the questions and tables of the paper's appendices
B.3, B.4 and B.9, and `reasons` tests whether justifications bear on their numbers. `interview` asks
the questions, and `journal` stores the replies.
"""
