"""The experiment: its rules, engine, seats, prompts and run files."""

__version__ = "0.1.0"
