"""The feed of the messages that seats post, with the newest period first."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from rich.text import Text

from market.analysis.story.large_markets import colour_numbers
from market.record.state import RunState
from market.text import one_line
from widgets.colours import Colours
from widgets.drawn import CachedLinesWidget

MAX_ITEMS_DRAWN = 100
"""More than any terminal has rows for."""


class FeedItem(NamedTuple):
    period: int
    seat: int
    colour: int
    text: str
    remark: str
    """Says so if the message was cut short, or was not passed on."""


class Feed(NamedTuple):
    items: tuple[FeedItem, ...]
    is_scrolled: bool


class MessageFeed(CachedLinesWidget[Feed]):
    """Shows the messages up to some period, from a place that `scroll_by` moves."""

    def __init__(self) -> None:
        super().__init__(classes="box")
        self.border_title = "Messages"
        self.border_subtitle = "u hides  ↑↓ scroll"
        self._skipped = 0
        self._most_to_skip = 0
        self._period = 0

    @property
    def has_messages(self) -> bool:
        return bool(self.shown and self.shown.items)

    def show_run(self, state: RunState, period: int) -> None:
        """Show the messages of `period` and those before it. A new period undoes any scrolling."""
        if period != self._period:
            self._period = period
            self._skipped = 0
        if self._inputs_changed(state, period, state.talk.turn_count(period), self._skipped):
            end = self._skipped + MAX_ITEMS_DRAWN
            items = tuple(islice(_items(state, period), self._skipped, end))
            self._most_to_skip = self._skipped + len(items) - 1
            self.show(Feed(items, is_scrolled=self._skipped > 0))

    def scroll_by(self, messages: int) -> None:
        """Move on to later messages in the list, or back. The last one always stays in view."""
        self._skipped = max(min(self._skipped + messages, self._most_to_skip), 0)

    def on_mouse_scroll_down(self) -> None:
        self.scroll_by(1)

    def on_mouse_scroll_up(self) -> None:
        self.scroll_by(-1)

    def draw(self, feed: Feed, width: int, height: int, colours: Colours) -> list[Text]:
        if not feed.items:
            return []
        seat_digits = len(str(max(item.seat for item in feed.items)))
        lines: list[Text] = []
        period = None
        for item in feed.items:
            if item.period != period:
                is_partial = period is None and feed.is_scrolled
                period = item.period
                lines.append(Text(f"Period {period}{' ↑' if is_partial else ''}", colours.muted))
            lines += self._draw_item(item, f"Seat {item.seat:<{seat_digits}} ", width, colours)
            if len(lines) > height:
                return [*lines[: height - 1], Text("↓ more", colours.muted)]
        return lines

    def _draw_item(self, item: FeedItem, name: str, width: int, colours: Colours) -> list[Text]:
        """Draw a message beside its seat's name, so that none of it can pass for another's."""
        text = Text(one_line(item.text))
        if item.remark:
            text.append(f" {one_line(item.remark)}" if item.text else one_line(item.remark), "dim")
        lines = []
        for index, line in enumerate(self._wrap(text, width - len(name))):
            margin = " " * len(name) if index else name
            lines.append(Text.assemble((margin, f"bold {colours.seat(item.colour)}"), line))
        return lines


def _items(state: RunState, last_period: int) -> Iterator[FeedItem]:
    for period in range(last_period, 0, -1):
        sayings = state.talk.sayings_of_talkers(period)
        colour_by_seat = colour_numbers(state.settings_in(period)) if sayings else {}
        for seat, said in sayings.items():
            if said.message or said.remark:
                yield FeedItem(period, seat, colour_by_seat[seat], said.message, said.remark)
