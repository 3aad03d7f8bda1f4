"""A class: groups of people who play the same market, beside models or rules."""
