"""A table whose cells change while the user moves about in it."""

from collections.abc import Mapping, Sequence

from rich.text import Text

from widgets.lists import RunTable

CELL_PADDING = 2
SCROLLBAR_WIDTH = 1
MIN_FLEXIBLE_WIDTH = 4

Widths = Mapping[str, int | None]
"""Each column's width by its heading. The one with `None` takes the room that is left."""
Rows = Mapping[int, Sequence[Text]]
"""Each row's cells, by the number of the thing that the row is about."""


class LiveTable(RunTable):
    """Shows numbered rows. It redraws only the cells that changed, and keeps the user's place."""

    def __init__(self, *, id: str) -> None:
        super().__init__()
        self.id = id
        self.add_class("box")
        self._widths: dict[str, int] = {}
        self._shown: Rows = {}

    @property
    def chosen(self) -> int | None:
        """The number of the row under the cursor, or `None` if there are no rows."""
        numbers = list(self._shown)
        return numbers[min(self.cursor_row, len(numbers) - 1)] if numbers else None

    def show_rows(self, widths: Widths, rows: Rows) -> None:
        fitted_widths = self._fit(widths)
        if fitted_widths != self._widths or list(rows) != list(self._shown):
            self._rebuild(fitted_widths, rows)
        else:
            for number, cells in rows.items():
                for heading, old, new in zip(widths, self._shown[number], cells, strict=True):
                    if old != new or old.style != new.style:
                        self.update_cell(str(number), heading, new)
        self._shown = rows

    def _fit(self, widths: Widths) -> dict[str, int]:
        taken = sum((width or 0) + CELL_PADDING for width in widths.values())
        left = max(self.size.width - SCROLLBAR_WIDTH - taken, MIN_FLEXIBLE_WIDTH)
        return {heading: width or left for heading, width in widths.items()}

    def _rebuild(self, widths: dict[str, int], rows: Rows) -> None:
        cursor_row = self.cursor_row
        self._widths = widths
        self.clear(columns=True)
        first_row = next(iter(rows.values()), None)
        for index, (heading, width) in enumerate(widths.items()):
            # A heading is aligned like the cells below it.
            justify = first_row[index].justify if first_row else None
            self.add_column(Text(heading, justify=justify), width=width, key=heading)
        for number, cells in rows.items():
            self.add_row(*cells, key=str(number))
        self.move_cursor(row=cursor_row)
