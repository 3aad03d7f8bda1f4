"""The base of widgets that draw a value."""

from typing import Generic, TypeVar

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.geometry import Region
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

    def render_lines(self, crop: Region) -> list[Strip]:
        (width, height) = self.size
        style = self.rich_style
        if (key := (width, height, self.app.theme, style)) != self._drawn_for:
            self._drawn_for = key
            lines = (
                self.draw(self.shown, width, height, colours_of(self.app))
                if self.shown is not None
                else []
            )
            self._strips = (
                *(self._strip(line, width, style) for line in lines[:height]),
                Strip.blank(width, style),
            )
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        return self._strips[min(y, len(self._strips) - 1)]

    def _strip(self, line: Text, width: int, style: Style) -> Strip:
        line.stylize_before(line.style)
        segments = list(Segment.apply_style(line.render(self.app.console), style))
        return Strip(Segment.adjust_line_length(segments, width, style), width)

    def _wrapped(self, text: Text, width: int) -> list[Text]:
        return list(text.wrap(self.app.console, max(width, 2), tab_size=4))
