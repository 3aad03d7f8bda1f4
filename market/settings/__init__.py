"""What defines a market: its settings, the files and flags that give them, and changes to them."""
