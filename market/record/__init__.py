"""What happened in a run: its events, the state that they fold into, and its file."""
