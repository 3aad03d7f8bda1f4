"""The base class of widgets that draw one value as lines of text."""

from typing import Generic, TypeVar

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from widgets.colours import Colours, colours_of

Shown = TypeVar("Shown")
BORDER_TEXT_OVERHEAD = 6


class CachedLinesWidget(Widget, Generic[Shown]):
    """A widget that is given a value with `show`, and turns it into lines with `draw`.

    Screens update their widgets on every frame, so the lines are cached. They are drawn again
    only when the value, the size or the theme changes, and never cause a new layout.

    Lines are `Text`, so nothing that a model or a user wrote is ever parsed as markup.
    """

    ALLOW_SELECT = False
    shown: Shown | None = None
    _last_inputs: tuple[object, ...] | None = None
    _strips: tuple[Strip, ...] = ()
    """The cached lines, followed by one blank line that serves for every row below them."""
    _strips_key: object = None
    """The size and styles for which `_strips` was drawn, or `None` if it is out of date."""

    def show(self, value: Shown) -> None:
        """Display `value`. This does nothing if it equals the value on display."""
        if value != self.shown:
            self.shown = value
            self._strips_key = None
            self.refresh()

    def draw(self, value: Shown, width: int, height: int, colours: Colours, /) -> list[Text]:
        """Return the lines that show `value`. Whatever exceeds the width or height is cropped."""
        raise NotImplementedError

    def render_lines(self, crop: Region) -> list[Strip]:
        width, height = self.size
        style = self.rich_style
        key = (width, height, self.app.theme, style)
        if key != self._strips_key:
            self._strips_key = key
            lines = []
            if self.shown is not None:
                lines = self.draw(self.shown, width, height, colours_of(self.app))
            strips = [self._to_strip(line, width, style) for line in lines[:height]]
            self._strips = (*strips, Strip.blank(width, style))
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        return self._strips[min(y, len(self._strips) - 1)]

    @property
    def _border_room(self) -> int:
        """The most cells that a title or subtitle can have, between the corners and its padding."""
        return self.outer_size.width - BORDER_TEXT_OVERHEAD

    def _inputs_changed(self, *inputs: object) -> bool:
        """Return whether `inputs` differ from those of the last call, and remember them.

        A subclass whose value is costly to build uses this to skip frames in which nothing changed.
        """
        if inputs == self._last_inputs:
            return False
        self._last_inputs = inputs
        return True

    def _to_strip(self, line: Text, width: int, style: Style) -> Strip:
        """Render a line over the widget's own style, padded or cropped to `width`."""
        # `Text.render` can leave out the text's base style, so it is added as a span.
        line.stylize_before(line.style)
        segments = list(Segment.apply_style(line.render(self.app.console), style))
        return Strip(Segment.adjust_line_length(segments, width, style), width)

    def _wrap(self, text: Text, width: int) -> list[Text]:
        """Break `text` into lines of at most `width` cells."""
        # A wide character takes two cells, so no line can be narrower than that.
        return list(text.wrap(self.app.console, max(width, 2), tab_size=4))
