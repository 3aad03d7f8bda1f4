"""A market's settings: their validation, the files and flags that give them, and later changes."""
