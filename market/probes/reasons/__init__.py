"""Tests whether a seat's justification has anything to do with its number.

`answers` gathers the answers to test. `agreement` compares the direction that a justification
states, as `direction` or a judge reads it, with the number. `rewriting` has a local model write the
number again after other words, and `movement` measures how far it moved. `cases` lists each answer.
"""
