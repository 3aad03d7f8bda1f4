"""What the command, the console and the Python API share."""
