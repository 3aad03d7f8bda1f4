"""Chat models behind one streaming protocol. Nothing here knows about markets."""
