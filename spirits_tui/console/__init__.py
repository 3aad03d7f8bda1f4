"""The interactive console, a Textual app."""
