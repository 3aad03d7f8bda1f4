"""The footer, which lists a screen's keys."""

from collections.abc import Collection

from textual.app import ComposeResult
from textual.widgets import Footer

NARROW_BELOW = 110
"""A terminal with fewer columns than this counts as narrow."""


class KeyFooter(Footer):
    """A footer that uses less space between its keys while the terminal is narrow.

    It then also hides the keys in `left_out_when_narrow`. They still work, and the help lists them.
    """

    def __init__(self, left_out_when_narrow: Collection[str] = ()) -> None:
        super().__init__(show_command_palette=False, compact=True)
        self._left_out_when_narrow = left_out_when_narrow

    @property
    def _is_narrow(self) -> bool:
        return self.app.size.width < NARROW_BELOW

    def compose(self) -> ComposeResult:
        hidden_keys = self._left_out_when_narrow if self._is_narrow else ()
        for widget in super().compose():
            # Not every child of a footer stands for a key.
            if getattr(widget, "key", None) not in hidden_keys:
                yield widget

    def on_resize(self) -> None:
        was_compact = self.compact
        self.compact = self._is_narrow
        if self._left_out_when_narrow and self.compact != was_compact:
            self.refresh(recompose=True)
