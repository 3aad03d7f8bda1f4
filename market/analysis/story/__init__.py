"""What happened in one run, first as typed facts and then in words."""
