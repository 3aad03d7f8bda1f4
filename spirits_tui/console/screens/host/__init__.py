"""The screen from which a class is hosted."""
