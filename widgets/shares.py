"""The study screen's table of groups: how far each has got, and how its runs turned out."""

from collections import Counter
from typing import NamedTuple

from rich.text import Text

from market.analysis.formats.display import HEADINGS
from market.analysis.measures.bubbles import CATEGORIES
from market.analysis.measures.unknowns import Bounds
from market.text import one_line
from widgets.colours import Colours
from widgets.drawn import CachedLinesWidget

CATEGORY_SIGNS = dict(zip(CATEGORIES, "░▒▚▞█▪", strict=True))
"""Each category has its own character, so that a bar can be read without its colours."""
NO_BREAK_SPACE = "\xa0"


class GroupShares(NamedTuple):
    """The progress and the outcomes of one group of a study."""

    name: str
    colour: str
    planned: int
    """How many runs the group will have."""
    categories: tuple[str | None, ...]
    """The category of each finished run, or `None` for a run that has none."""
    bubble_share: Bounds | None
    """The share of ended runs that had a bubble. It is a range where failed runs leave it open."""

    @property
    def bubble_share_in_words(self) -> str:
        """The share as "40%", or as "40-60%" if it is a range. It is empty while unknown."""
        if self.bubble_share is None:
            return ""
        low, high = self.bubble_share
        if low == high:
            return f"{high:.0%}"
        return f"{100 * low:.0f}-{high:.0%}"


class SharesTable(CachedLinesWidget[tuple[GroupShares, ...]]):
    """Shows a line for each group, above a legend with each category's share of all runs."""

    def draw(
        self, groups: tuple[GroupShares, ...], width: int, height: int, colours: Colours
    ) -> list[Text]:
        lines = _group_lines(groups, width, colours)
        legend = _legend_lines(groups, width, colours)
        max_lines = max(height - len(legend), 1)
        if len(lines) > max_lines:
            lines = lines[: max_lines - 1]
            lines.append(Text(f"and {len(groups) - len(lines)} more groups", colours.muted))
        elif len(lines) < max_lines:
            lines.append(Text())  # there is room for a blank line above the legend
        return lines + legend


def _group_lines(groups: tuple[GroupShares, ...], width: int, colours: Colours) -> list[Text]:
    """Draw each group's name, its count of finished runs, its bar and its share of bubbles."""
    counts = [f"{len(group.categories)}/{group.planned}" for group in groups]
    count_width = max(len(count) for count in counts)
    name_width = min(max(len(group.name) for group in groups), width // 2)
    longest_share = max(len(group.bubble_share_in_words) for group in groups)
    share_width = 1 + max(len("100%"), longest_share)
    # The count has a space on each side, and the bar takes whatever is left.
    bar_width = max(width - name_width - (count_width + 2) - share_width, 1)

    lines = []
    for group, count in zip(groups, counts, strict=True):
        name = Text(one_line(group.name), group.colour)
        name.truncate(name_width, overflow="ellipsis", pad=True)
        bar = _category_bar(group, bar_width, colours)
        share = group.bubble_share_in_words.rjust(share_width)
        lines.append(Text.assemble(name, f" {count:>{count_width}} ", bar, share))
    return lines


def _category_bar(group: GroupShares, width: int, colours: Colours) -> Text:
    """Draw a stacked bar, in which each category's length is its share of the group's runs."""
    categories = [category for category in group.categories if category]
    categories.sort(key=CATEGORIES.index)
    bar = Text()
    if not categories:
        return bar
    for column in range(width):
        # A cell shows the run at its centre, which is (column + 1/2) / width along the list.
        category = categories[(2 * column + 1) * len(categories) // (2 * width)]
        bar.append(CATEGORY_SIGNS[category], _category_colour(category, colours))
    return bar


def _legend_lines(groups: tuple[GroupShares, ...], width: int, colours: Colours) -> list[Text]:
    """List each category that occurred, with its share over all groups, wrapped to `width`."""
    run_counts = Counter[str]()
    for group in groups:
        run_counts.update(category for category in group.categories if category)
    lines = [Text()]
    for category in CATEGORIES:
        if not run_counts[category]:
            continue
        share = run_counts[category] / run_counts.total()
        words = (CATEGORY_SIGNS[category], HEADINGS[category], f"{share:.0%}")
        entry = Text(NO_BREAK_SPACE.join(words), _category_colour(category, colours))
        if len(lines[-1]) + len(entry) > width:
            lines.append(Text())
        lines[-1].append(entry).append("  ")
    return lines


def _category_colour(category: str, colours: Colours) -> str:
    if category == "no-bubble-low-volatility":
        return colours.good
    if category == "no-bubble-volatility":
        return colours.warning
    return colours.bad  # every other category is a kind of bubble
