"""Tests, intervals and power. They take numbers and return numbers."""
