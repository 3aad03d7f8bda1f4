"""The base of widgets that draw a value."""

from typing import Generic, TypeVar

from rich.text import Text
from textual.strip import Strip
from textual.widget import Widget

from widgets.colours import Colours, colours_of

Shown = TypeVar("Shown")


class Drawn(Widget, Generic[Shown]):
    """Draws again only when its value, size or theme changes, and never asks for a new layout.

    Lines are `Text`, so nothing that a model or a user wrote is ever parsed as markup.
    """

    ALLOW_SELECT = False
    shown: Shown | None = None
    _drawn_for: object = None
    _strips: tuple[Strip, ...] = ()

    def show(self, value: Shown) -> None:
        if value != self.shown:
            self.shown = value
            self._drawn_for = None
            self.refresh()

    def draw(self, value: Shown, width: int, height: int, colours: Colours) -> list[Text]:
        raise NotImplementedError

    def render_line(self, y: int) -> Strip:
        width, height = self.size
        key = (width, height, self.app.theme, self.rich_style)
        if key != self._drawn_for:
            self._drawn_for = key
            lines = self.draw(self.shown, width, height, colours_of(self.app)) if self.shown is not None else []
            self._strips = tuple(self._strip(line, width) for line in lines[:height])
        return self._strips[y] if y < len(self._strips) else Strip.blank(width, self.rich_style)

    def _strip(self, line: Text, width: int) -> Strip:
        line.stylize_before(line.style)
        return Strip(line.render(self.app.console)).adjust_cell_length(width).apply_style(self.rich_style)
