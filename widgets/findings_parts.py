"""The parts of the console's analysis that every game uses."""

from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from market.analysis.measures.rows import Row
from market.analysis.story.moments import informative_name
from market.record.spans import Span
from market.text import one_line
from widgets.colours import Colours

TOO_EARLY = "Too few periods so far."
ERROR_BAR_WIDTH = 18
MAX_NAME_WIDTH = 15


def new_table(colours: Colours, *headings: str, right_aligned: Sequence[int]) -> Table:
    """Return an empty table without borders. `right_aligned` holds indexes of columns."""
    table = Table(
        box=None,
        padding=(0, 1, 0, 0),
        pad_edge=False,
        header_style=colours.muted,
        show_header=any(headings),
    )
    for index, heading in enumerate(headings):
        table.add_column(heading, justify="right" if index in right_aligned else "left")
    return table


def with_notes(table: Table, notes: list[str], colours: Colours) -> RenderableType:
    """Return the table with its notes, if it has any, below a blank line."""
    if not notes:
        return table
    return Group(table, Text("\n" + "\n".join(notes), colours.muted))


def errors_table(values: Row, colours: Colours) -> RenderableType:
    """Split the mean squared forecast error into its common part and its dispersion."""
    total_error = (values["common_error"] or 0) + (values["dispersion_error"] or 0)
    if not total_error:
        return Text("There are no forecast errors to split.")
    table = new_table(colours, "", "mean square", "share", "", right_aligned=[1, 2])
    for part, colour in (("common", colours.warning), ("dispersion", colours.seat(1))):
        error = values[f"{part}_error"]
        share = error / total_error
        bar = Text("█" * round(share * ERROR_BAR_WIDTH), colour)
        table.add_row(part, f"{error:,.2f}", f"{share:.0%}", bar)
    note = (
        "Common error is the seats being wrong together. Dispersion is their disagreeing with "
        "each other."
    )
    return with_notes(table, [note], colours)


def occupant_name(span: Span, colours: Colours) -> Text:
    """Return a seat's number and its occupant's short name, such as "3 trend"."""
    title = informative_name(span.occupant.title).removeprefix("rule:")
    name = Text(f"{span.seat} {one_line(title)}", colours.seat(span.seat))
    name.truncate(MAX_NAME_WIDTH, overflow="ellipsis")
    return name
