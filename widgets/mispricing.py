"""The study screen's table of groups, for a study that goes by mispricing and not by bubbles."""

from typing import NamedTuple

from rich.text import Text

from market.text import one_line
from widgets.colours import Colours
from widgets.drawn import CachedLinesWidget

LEGEND = "RAD is the mean distance of the price from the fundamental, in fundamentals."


class GroupMispricing(NamedTuple):
    name: str
    colour: str
    planned: int
    finished: int
    rad: float | None
    """The mean over its finished runs, or `None` while it has none."""


class MispricingTable(CachedLinesWidget[tuple[GroupMispricing, ...]]):
    """Shows a line for each group, with a bar for its RAD beside that of the highest."""

    def draw(
        self, groups: tuple[GroupMispricing, ...], width: int, height: int, colours: Colours
    ) -> list[Text]:
        counts = [f"{group.finished}/{group.planned}" for group in groups]
        values = ["" if group.rad is None else f"{group.rad:.2f}" for group in groups]
        count_width, value_width = max(map(len, counts)), max(map(len, values))
        name_width = min(max(len(group.name) for group in groups), width * 2 // 3)
        bar_width = max(width - name_width - count_width - value_width - 3, 1)
        highest = max(group.rad or 0 for group in groups) or 1

        lines = []
        for group, count, value in zip(groups, counts, values, strict=True):
            name = Text(one_line(group.name), group.colour)
            name.truncate(name_width, overflow="ellipsis", pad=True)
            bar = ("█" * round(bar_width * (group.rad or 0) / highest)).ljust(bar_width)
            parts = (f" {count:>{count_width}} ", (bar, group.colour), f" {value:>{value_width}}")
            lines.append(Text.assemble(name, *parts))

        legend = list(Text(LEGEND, colours.muted).wrap(self.app.console, width))
        max_lines = max(height - len(legend) - 1, 1)
        if len(lines) > max_lines:
            lines = lines[: max_lines - 1]
            lines.append(Text(f"and {len(groups) - len(lines)} more groups", colours.muted))
        return [*lines, Text(), *legend]
