"""What a language model is sent in each period, and how its reply is read."""
