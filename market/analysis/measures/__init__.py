"""What one run, or one seat in it, comes to in numbers."""
