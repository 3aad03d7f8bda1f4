"""The participants: language models and rules."""
