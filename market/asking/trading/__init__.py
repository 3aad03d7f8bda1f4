"""How a trader's orders and their draws are shown, and the working of a trading rule."""
