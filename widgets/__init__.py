"""The console's widgets. Each draws the state that a screen hands it, and changes none of it."""
