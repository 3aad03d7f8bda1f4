"""The experiment: its rules, engine, seats, prompts and run files."""

__version__ = "0.2.0"
