"""The status line at the top of the market and study screens."""

from dataclasses import dataclass

from rich.text import Text

from market.analysis.story.headlines import is_in_bubble, run_title, setup_details
from market.record.state import RunState
from market.text import one_line
from widgets.colours import Colours, colours_of
from widgets.drawn import CachedLinesWidget
from widgets.quotes import price_name

Part = tuple[str, str]
"""A piece of the status line: its text and its style."""

WIDE_GAPS_FROM = 100
"""From this width on, parts are three spaces apart, and below it two."""
MAX_ESSENTIAL_PARTS = 7
"""So many leading parts may crowd out the title, unless they are muted."""
MIN_TITLE_WIDTH = 6


@dataclass(frozen=True)
class Status:
    """The contents of a status line."""

    title: str
    parts: tuple[Part, ...]
    """What follows the title, the most important first. Parts that do not fit are left out."""


class StatusLine(CachedLinesWidget[Status]):
    """Shows a title and as many facts as fit. A click on it opens the command palette."""

    def on_click(self) -> None:
        self.app.action_command_palette()

    def show_run(
        self,
        state: RunState,
        period: int,
        cleared: int,
        mode: str,
        extras: list[str],
        *,
        recorded: bool = False,
    ) -> None:
        """Show a run that is in `period`, and in which `cleared` periods have a price.

        `mode` is a word such as "running" or "paused". `extras` are further facts from the screen.
        `recorded` says that the run is one of the shipped recordings.
        """
        colours = colours_of(self.app)
        parts: list[Part] = []
        if recorded:
            parts.append((" RECORDING ", f"bold reverse {colours.warning}"))
        parts.append((f"period {period}/{state.settings.periods}", ""))
        parts.append((mode, f"bold {_mode_colour(mode, colours)}"))
        prices = state.prices[:cleared]
        if prices:
            name = price_name(state, cleared)
            if cleared != period:
                name = f"last {name}"
            parts.append((f"{name} {prices[-1]:.2f}{_arrow(prices)}", "bold"))
        if is_in_bubble(state, cleared):
            parts.append((" BUBBLE ", f"bold reverse {colours.bad}"))
        for extra in extras:
            # A state that Escape ends, such as being rewound, must stand out.
            style = f"bold {colours.warning}" if extra.endswith("(esc)") else ""
            parts.append((extra, style))
        for detail in setup_details(state):
            parts.append((detail, colours.muted))
        self.show(Status(run_title(state), tuple(parts)))

    def draw(self, status: Status, width: int, height: int, colours: Colours) -> list[Text]:
        title = Text(one_line(status.title))
        gap = "   " if width >= WIDE_GAPS_FROM else "  "
        facts = Text()
        for index, (text, style) in enumerate(status.parts):
            # Parts that are not essential leave up to a third of the line to the title.
            is_essential = index < MAX_ESSENTIAL_PARTS and style != colours.muted
            reserved_for_title = 0 if is_essential else min(title.cell_len, width // 3)
            if facts.cell_len + len(gap + text) <= width - reserved_for_title:
                facts.append(gap).append(text, style)

        title_width = width - facts.cell_len
        if title_width < MIN_TITLE_WIDTH:
            return [facts[len(gap) :]]
        title.truncate(title_width, overflow="ellipsis")
        title.stylize("bold")
        return [title + facts]


def _mode_colour(mode: str, colours: Colours) -> str:
    if mode in ("running", "finished"):
        return colours.good
    if mode == "stopped":
        return colours.bad
    return colours.warning


def _arrow(prices: list[float]) -> str:
    """Return a space and an arrow for the latest change in price, or "" if there was none."""
    if len(prices) < 2:
        return ""
    if prices[-1] > prices[-2]:
        return " ▲"
    if prices[-1] < prices[-2]:
        return " ▼"
    return ""
