"""A table, and the formats in which it is written: terminal, CSV, LaTeX and others."""
