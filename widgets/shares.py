"""Each group's progress, and the categories of its finished runs as one bar."""

from collections import Counter
from typing import NamedTuple

from rich.text import Text

from market.analysis.formats.display import HEADINGS
from market.analysis.measures.bubbles import CATEGORIES
from market.analysis.measures.unknowns import Bounds
from market.text import one_line
from widgets.colours import Colours
from widgets.drawn import Drawn

SIGNS = dict(zip(CATEGORIES, "░▒▚▞█▪", strict=True))
"""Colour is never the only cue."""


class GroupShares(NamedTuple):
    name: str
    colour: str
    planned: int
    categories: tuple[str | None, ...]
    """One for each finished run; `None` where it has none."""
    bubble_share: Bounds | None
    """Of the runs that have ended. It is a range where failed runs leave it open."""

    @property
    def bubble_share_in_words(self) -> str:
        if self.bubble_share is None:
            return ""
        low, high = self.bubble_share
        return f"{high:.0%}" if low == high else f"{100 * low:.0f}-{high:.0%}"


def _tone(category: str, colours: Colours) -> str:
    return {CATEGORIES[0]: colours.good, CATEGORIES[1]: colours.warning}.get(category, colours.bad)


class SharesTable(Drawn[tuple[GroupShares, ...]]):
    def draw(
        self, value: tuple[GroupShares, ...], width: int, height: int, colours: Colours
    ) -> list[Text]:
        counts = [f"{len(group.categories)}/{group.planned}" for group in value]
        count_width = max(map(len, counts))
        name_width = min(max(len(group.name) for group in value), width // 2)
        share_width = 1 + max(4, *(len(group.bubble_share_in_words) for group in value))
        bar_width = max(width - name_width - count_width - share_width - 2, 1)
        lines = []
        for group, count in zip(value, counts, strict=True):
            name = Text(one_line(group.name), group.colour)
            name.truncate(name_width, overflow="ellipsis", pad=True)
            known = sorted(filter(None, group.categories), key=CATEGORIES.index)
            bar = [
                known[(2 * at + 1) * len(known) // (2 * bar_width)]
                for at in range(bar_width if known else 0)
            ]
            bubbles = group.bubble_share_in_words.rjust(share_width)
            signs = ((SIGNS[each], _tone(each, colours)) for each in bar)
            lines.append(Text.assemble(name, f" {count:>{count_width}} ", *signs, bubbles))
        overall = Counter(each for group in value for each in group.categories if each)
        parts = [
            Text(
                f"{SIGNS[each]}\xa0{HEADINGS[each]}\xa0{overall[each] / overall.total():.0%}",
                _tone(each, colours),
            )
            for each in CATEGORIES
            if overall[each]
        ]
        legend = [Text()]
        for part in parts:
            if len(legend[-1]) + len(part) > width:
                legend.append(Text())
            legend[-1].append(part).append("  ")
        if len(lines) > (room := max(height - len(legend), 1)):
            lines[room - 1 :] = [Text(f"and {len(lines) - room + 1} more groups", colours.muted)]
        return [*lines, Text(), *legend] if len(lines) < room else [*lines, *legend]
