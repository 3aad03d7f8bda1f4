"""The paper's measures, and a few beyond it."""
