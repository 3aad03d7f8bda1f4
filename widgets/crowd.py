"""A large market in the place of the seats' table: how forecasts are spread, and who earns what."""

import math
from collections import Counter, defaultdict
from statistics import fmean
from typing import NamedTuple

from rich.text import Text

from market.analysis.story.explanation import forecasts_of
from market.analysis.story.moments import telling_name
from market.record.state import RunState
from market.settings.market import MarketSettings
from market.text import one_line
from widgets.colours import Colours
from widgets.drawn import Drawn

BARS = " ▁▂▃▄▅▆▇█"
MOST_KINDS = 5


class Kind(NamedTuple):
    """Seats with one title."""

    title: str
    forecasts: tuple[float, ...]
    totals: tuple[float, ...]


def colour_numbers(settings: MarketSettings) -> dict[int, int]:
    """Which of the seat colours each seat has: its own, or in a large market its kind's."""
    if not settings.is_large:
        return {number: number for number in settings.seat_numbers}
    kinds: dict[str, int] = {}
    return {
        number: kinds.setdefault(telling_name(seat.title), len(kinds) + 1)
        for number, seat in enumerate(settings.seats, 1)
    }


class CrowdTable(Drawn[tuple[Kind, ...]]):
    _built_for: object = None

    def show_run(self, state: RunState, cleared: int) -> None:
        if (key := (state, cleared, id(state.settings))) == self._built_for:
            return
        self._built_for = key
        target = state.settings.base_economy.target(cleared)
        forecasts = forecasts_of(state, target) if cleared else {}
        members = defaultdict(list)
        for number, seat in enumerate(state.settings_in(max(cleared, 1)).seats, 1):
            members[telling_name(seat.title)].append(number)
        seats = f"{len(state.seats):,} seats"
        self.border_title = f"Forecasts for {target}, {seats}" if cleared else seats
        self.border_subtitle = "p chooses the panes"
        self.show(
            tuple(
                Kind(
                    title,
                    tuple(forecasts[number] for number in numbers if number in forecasts),
                    tuple(state.seats[number].total(cleared) for number in numbers),
                )
                for title, numbers in members.items()
            )
        )

    def draw(
        self, value: tuple[Kind, ...], width: int, height: int, colours: Colours
    ) -> list[Text]:
        table = _table(value, max(min(MOST_KINDS, height - 4), 1), width, colours)
        return [*_histogram(value, width, height - len(table), colours), *table]


def _histogram(kinds: tuple[Kind, ...], width: int, height: int, colours: Colours) -> list[Text]:
    """A bar has the colour of the kind that is commonest in it."""
    every = [forecast for kind in kinds for forecast in kind.forecasts]
    if not every or height < 2 or width < 20:
        return []
    low = min(every)
    span = max(every) - low
    bins = [Counter[int]() for _ in range(width)]
    for number, kind in enumerate(kinds, 1):
        for forecast in kind.forecasts:
            bins[round((forecast - low) / span * (width - 1)) if span else width // 2][number] += 1
    rows = height - 1
    tallest = max(each.total() for each in bins)
    lines = [Text() for _ in range(rows)]
    for each in bins:
        eighths = math.ceil(8 * rows * each.total() / tallest)
        colour = colours.seat(max(each, key=each.__getitem__, default=1))
        for row, line in enumerate(reversed(lines)):
            line.append(BARS[min(max(eighths - 8 * row, 0), 8)], colour)
    left = f"{low:.2f}"
    axis = left + f"{low + span:.2f}".rjust(width - len(left)) if span else left.center(width)
    return [*lines, Text(axis, colours.muted)]


def _table(kinds: tuple[Kind, ...], most: int, width: int, colours: Colours) -> list[Text]:
    if len(kinds) > most:
        rest = kinds[most - 1 :]
        others = Kind(
            f"{len(rest)} kinds",
            tuple(each for kind in rest for each in kind.forecasts),
            tuple(each for kind in rest for each in kind.totals),
        )
        kinds = (*kinds[: most - 1], others)
    room = max(min(width - 17, 32), 1)
    lines = [Text(f"{'means':<{room}}{'forecast':>9}{'total':>8}", colours.muted)]
    for number, kind in enumerate(kinds, 1):
        name = Text(f"{len(kind.totals)} {one_line(kind.title) or 'seats'}", colours.seat(number))
        name.truncate(room, overflow="ellipsis", pad=True)
        mean = f"{fmean(kind.forecasts):.2f}" if kind.forecasts else "-"
        lines.append(Text.assemble(name, f"{mean:>9}{fmean(kind.totals):>8,.0f}"))
    return lines
