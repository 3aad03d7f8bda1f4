"""The console's dark and light themes. Textual's built-in themes work too."""

from textual.theme import Theme

DARK = Theme(
    name="spirits-dark",
    dark=True,
    primary="#5f8fe0",
    secondary="#b79cff",
    accent="#f0b64d",
    warning="#f0b64d",
    error="#ff6b6b",
    success="#63d68b",
    foreground="#d8dee9",
    background="#12151c",
    surface="#1a1f29",
    panel="#242b38",
)
LIGHT = Theme(
    name="spirits-light",
    dark=False,
    primary="#0b62c4",
    secondary="#6a3fd0",
    accent="#9a5b00",
    warning="#9a5b00",
    error="#c21e1e",
    success="#157a3c",
    foreground="#1f2430",
    background="#fbfaf7",
    surface="#f1efe9",
    panel="#e4e1d8",
)
