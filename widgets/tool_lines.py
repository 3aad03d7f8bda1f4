"""Draws a seat's calls to its tools, for its pane."""

from collections.abc import Sequence

from rich.text import Text

from market.record.tool_uses import ToolUse
from market.seats.tools.names import CALCULATOR
from market.text import one_line
from widgets.colours import Colours

MARK = "» "
MIN_CALL_SHARE = 0.4
"""A long result leaves the call at least this share of the line."""


def tool_lines(uses: Sequence[ToolUse], width: int, most: int, colours: Colours) -> list[Text]:
    """Return a line for each of the latest calls, and at most `most` lines."""
    if most < 1:
        return []
    return [_line(use, width, colours) for use in uses[-most:]]


def _line(use: ToolUse, width: int, colours: Colours) -> Text:
    """Return `» 60 * 1.05 = 63`. If that is too wide, the call is shortened before the result."""
    written = use.call.input
    if use.call.tool != CALCULATOR:  # a sum needs no name
        written = f"{use.call.tool}({written})"
    call = Text(MARK + one_line(written), colours.muted)

    if use.result is None:
        result = Text(" …", colours.muted)
    elif use.result.failed:
        result = Text(f" failed: {one_line(use.result.text)}", colours.warning)
    else:
        result = Text.assemble((" = ", colours.muted), (one_line(use.result.text), colours.price))

    call.truncate(max(width - result.cell_len, round(width * MIN_CALL_SHARE)), overflow="ellipsis")
    line = Text.assemble(call, result)
    line.truncate(width, overflow="ellipsis")
    return line
