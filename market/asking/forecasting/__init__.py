"""How a forecast and its draws are shown, and the working of a rule or a stand-in."""
