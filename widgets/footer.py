"""The line of keys."""

from collections.abc import Collection

from textual.app import ComposeResult
from textual.widgets import Footer

ROOMY = 110


class KeyLine(Footer):
    """It closes up whenever the terminal is narrow."""

    def __init__(self, left_out_when_narrow: Collection[str] = ()) -> None:
        """Keys that are left out still work, and are in the help."""
        super().__init__(show_command_palette=False, compact=True)
        self._left_out_when_narrow = left_out_when_narrow

    def compose(self) -> ComposeResult:
        left_out = self._left_out_when_narrow if self.app.size.width < ROOMY else ()
        for widget in super().compose():
            if getattr(widget, "key", None) not in left_out:
                yield widget

    def on_resize(self) -> None:
        was_compact = self.compact
        self.compact = self.app.size.width < ROOMY
        if self._left_out_when_narrow and self.compact != was_compact:
            self.refresh(recompose=True)
