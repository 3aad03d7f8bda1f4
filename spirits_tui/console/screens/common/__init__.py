"""The base screen and the dialogs that several features share."""
