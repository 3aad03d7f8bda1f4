"""The status line."""

from dataclasses import dataclass

from rich.text import Text

from market.bubble import BUBBLE_PERIODS, has_bubble
from market.record.state import RunState
from market.record.treatment import changes_in_words, full_name
from market.text import one_line
from widgets.colours import Colours, colours_of
from widgets.drawn import Drawn

GAP = "   "


@dataclass(frozen=True)
class Status:
    title: str
    parts: tuple[tuple[str, str], ...]
    """Text and style, the most important first. Those that do not fit are left out."""


class StatusLine(Drawn[Status]):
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
        colours = colours_of(self.app)
        settings = state.settings
        prices = state.prices[:cleared]
        tones = {"running": colours.good, "finished": colours.good, "stopped": colours.bad}
        parts = [
            (f"period {period}/{settings.periods}", ""),
            (mode, f"bold {tones.get(mode, colours.warning)}"),
        ]
        if recorded:
            parts.insert(0, (" RECORDING ", f"bold reverse {colours.warning}"))
        if prices:
            change = prices[-1] - prices[-2] if len(prices) > 1 else 0
            arrow = " ▲" if change > 0 else " ▼" if change < 0 else ""
            name = "price" if cleared == period else "last price"
            parts.append((f"{name} {prices[-1]:.2f}{arrow}", "bold"))
        latest = slice(max(cleared - BUBBLE_PERIODS, 0), cleared)
        can_tell = settings.base_economy.can_bubble and state.fundamental_known
        if can_tell and has_bubble(prices[latest], settings.fundamentals[latest]):
            parts.append((" BUBBLE ", f"bold reverse {colours.bad}"))
        for extra in extras:
            parts.append((extra, f"bold {colours.warning}" if extra.endswith("(esc)") else ""))
        if settings.economy != "asset":
            parts.append((f"{settings.economy} feedback", colours.muted))
        if settings.models:
            parts.append((f"{settings.layout} prompts", colours.muted))
        origin = f"run {one_line(state.id)}" if state.imported else f"seed {settings.seed}"
        title = full_name(state) if state.imported else settings.lineup
        if state.header.parent:
            title = f"Fork {changes_in_words(state)}"
        self.show(Status(title, (*parts, (origin, colours.muted))))

    def draw(self, value: Status, width: int, height: int, colours: Colours) -> list[Text]:
        title = Text(one_line(value.title))
        gap = GAP if width >= 100 else GAP[1:]
        facts = Text()
        for index, (text, style) in enumerate(value.parts):
            vital = index < 7 and style != colours.muted
            kept_for_title = 0 if vital else min(title.cell_len, width // 3)
            if facts.cell_len + len(gap + text) <= width - kept_for_title:
                facts.append(gap).append(text, style)
        if width - facts.cell_len < 6:
            return [facts[len(gap) :]]
        title.truncate(width - facts.cell_len, overflow="ellipsis")
        title.stylize("bold")
        return [title + facts]
