"""The figures of prices over the periods: `prices`, `typical` and `fan`."""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from market.analysis.groups.group import Group
from market.analysis.measures.series import Series
from market.analysis.measures.unknowns import Undecided, Verdict
from market.analysis.story.moments import informative_name
from market.analysis.tables.arrange import display_name
from market.analysis.tables.by_name import RATIONAL_CONSTANTS
from market.data.importing import authors
from market.errors import InputError
from market.games.forecasting.economy import AssetEconomy, with_rational_bubbles
from market.record.spans import Span, span_names
from market.report.drawing import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    SKY,
    CaptionedFigure,
    FigureOptions,
    LegendEntries,
    add_legend,
    draw_fundamental_and_set_scale,
    fundamental_legend,
    legend_line,
    median_run,
    panel_grid,
    plot_by_period,
)
from market.report.trading.quotes import mark_quotes, quote_legend, quoted_periods
from market.settings.market import MarketSettings
from market.text import some_of


class _Band(NamedTuple):
    """A shaded band of the fan chart."""

    name: str
    tail_percent: int
    """The percentage of runs that lie below the band, and likewise above it."""
    opacity: float


# The widest comes first, so that the other is drawn over it.
FAN_BANDS = (_Band("Middle 90% of runs", 5, 0.25), _Band("Middle half", 25, 0.5))
MIN_FAN_PANEL_INCHES = 1.3
MAX_RUNS_PER_PANEL = 100
MINORITY_COLOURS = (RED, GREEN, PURPLE, ORANGE, BLUE, GREY)


def prices_figure(
    groups: Sequence[Group], options: FigureOptions, *, with_theory: bool = False
) -> CaptionedFigure:
    """Draw every run's prices, coloured by whether it had a bubble, with a panel for each group.

    `with_theory` adds a panel of rational bubbles, if the first run's economy has them.
    """
    first_run = groups[0].every_run[0]
    theory_economy = None
    if with_theory and first_run.fundamental_known:
        theory_economy = with_rational_bubbles(first_run.settings.base_economy)
    titles = [display_name(group) for group in groups]
    if theory_economy:
        titles.append("Rational expectations")
    figure, panels = panel_grid(titles, options.width)

    colour_by_name = {}
    has_quotes = False
    for axes, group in zip(panels, groups, strict=False):
        # The more runs a panel has, the fainter each is.
        opacity = max(0.3, len(group.every_run) ** -0.3)
        for series in group.every_run[:MAX_RUNS_PER_PANEL]:
            name, colour = _legend_name_and_colour(group, series)
            colour_by_name[name] = colour
            plot_by_period(axes, series.prices, colour, 0.8, alpha=opacity)
            mark_quotes(axes, series.prices.tolist(), quoted_periods(series), colour)
            has_quotes |= bool(quoted_periods(series))
        longest_run = max(group.every_run, key=lambda series: series.prices.size)
        draw_fundamental_and_set_scale(axes, longest_run.fundamentals)
    if theory_economy:
        _draw_rational_bubbles(panels[-1], theory_economy, first_run.settings)

    entries = [(name, legend_line(colour)) for name, colour in sorted(colour_by_name.items())]
    add_legend(figure, entries + quote_legend(has_quotes) + fundamental_legend(groups))
    caption = "Price paths. Each panel has its own scale."
    if any(len(group.every_run) > MAX_RUNS_PER_PANEL for group in groups):
        caption += f" The first {MAX_RUNS_PER_PANEL} runs of a group are drawn."
    return CaptionedFigure(figure, caption)


def _legend_name_and_colour(group: Group, series: Series) -> tuple[str, str]:
    if series.trading:  # what traders call a bubble is far lower than the paper's
        return "Trading run", GREEN
    has_bubble: Verdict | None = group.measures_of(series)["bubble"]
    if has_bubble is None:  # the measure does not apply to this run
        return "Run", BLUE
    if isinstance(has_bubble, Undecided):
        return "Undecided", GREY
    if has_bubble:
        return "Bubble", RED
    return "No bubble", BLUE


def _draw_rational_bubbles(axes: Axes, economy: AssetEconomy, settings: MarketSettings) -> None:
    """Draw p(t) = f + c (1 + r)^t for several constants c (the paper's A.1)."""
    for constant, colour in zip(RATIONAL_CONSTANTS, (GREEN, PURPLE, GREY), strict=True):
        prices = economy.rational_path(constant, settings.periods, settings.cap)
        plot_by_period(axes, np.array(prices), colour, label=f"c = {constant}")
    draw_fundamental_and_set_scale(axes, [economy.fundamental] * settings.periods)
    axes.legend()


def typical_figure(
    groups: Sequence[Group], options: FigureOptions, *, prefer_bubbles: bool = False
) -> CaptionedFigure:
    """Draw the prices and every seat's forecasts in each group's median run.

    With `prefer_bubbles`, that is the median of the group's runs with a bubble, if it has any.
    """
    figure, panels = panel_grid([display_name(group) for group in groups], options.width)
    shown_runs = [_typical_run(group, prefer_bubbles) for group in groups]
    minority_colours: dict[str, str] = {}
    for axes, series in zip(panels, shown_runs, strict=True):
        _draw_forecasts(axes, series, minority_colours)
        plot_by_period(axes, series.prices, "black", 1.2)
        mark_quotes(axes, series.prices.tolist(), quoted_periods(series), "black")
        draw_fundamental_and_set_scale(axes, series.fundamentals)

    entries = [("Price", legend_line("black"))]
    if any(series.has_forecasts for series in shown_runs):
        name = "Other seats' forecasts" if minority_colours else "Each seat's forecasts"
        entries.append((name, legend_line(SKY, 0.8)))
    entries += quote_legend(any(map(quoted_periods, shown_runs)))
    entries += fundamental_legend(groups)
    for name, colour in minority_colours.items():
        entries.append((f"Forecasts of {name}", legend_line(colour)))
    add_legend(figure, entries)

    candidates = "runs with a bubble, if it had any," if prefer_bubbles else "runs,"
    run_names = some_of([series.run for series in shown_runs], 8)
    caption = (
        f"A typical run of each group: of its {candidates} the one whose mean price is the median "
        f"(the higher of two). Shown: {run_names}."
    )
    return CaptionedFigure(figure, caption)


def _typical_run(group: Group, prefer_bubbles: bool) -> Series:
    if prefer_bubbles:
        runs_and_measures = zip(group.runs, group.run_rows, strict=True)
        bubbles = [series for series, measures in runs_and_measures if measures["bubble"]]
        if bubbles:
            return median_run(bubbles)
    return median_run(group.runs)


def _draw_forecasts(axes: Axes, series: Series, minority_colours: dict[str, str]) -> None:
    """Draw each seat's forecasts, in a colour of their own if the seat differs from most.

    New colours are added to `minority_colours`, so that an occupant has the same one in every
    panel. Once they run out, further occupants are drawn like the majority.
    """
    minority_names = _minority_names(series)
    for span in series.spans:
        periods_held = span.scored(series.prices.size)
        given = series.forecasts[periods_held, span.seat - 1]
        if np.isnan(given).all():
            continue  # a trader need not give forecasts, and then has no place in the legend

        name = minority_names.get(span)
        has_spare_colour = len(minority_colours) < len(MINORITY_COLOURS)
        if name and name not in minority_colours and has_spare_colour:
            minority_colours[name] = MINORITY_COLOURS[len(minority_colours)]

        # NaN leaves a gap in the line wherever someone else held the seat.
        forecasts = np.full(series.prices.size, np.nan)
        forecasts[periods_held] = given
        if name in minority_colours:
            plot_by_period(axes, forecasts, minority_colours[name], 1.0, zorder=3)
        else:
            plot_by_period(axes, forecasts, SKY, 0.6, alpha=0.8)


def _minority_names(series: Series) -> dict[Span, str]:
    """Return the spans whose occupant is not the run's commonest, each with the occupant's name.

    If two occupants are equally the commonest, all count as a minority.
    """
    frontier_model = authors.frontier_model_in_first_seat(series.labels)
    if frontier_model:
        return {series.spans[0]: frontier_model}

    short_names = [informative_name(name) for name in span_names(series.spans)]
    ranking = Counter(short_names).most_common(2)
    if len(ranking) < 2:
        return {}
    (commonest_name, highest_count), (_, second_count) = ranking
    is_tied = highest_count == second_count
    minority = {}
    for span, name in zip(series.spans, short_names, strict=True):
        if name and (is_tied or name != commonest_name):
            minority[span] = name
    return minority


def fan_figure(groups: Sequence[Group], options: FigureOptions) -> CaptionedFigure:
    """Draw the median price and its spread over each group's runs, all on one scale."""
    # A group's first counted period is that of its fork, or 1 if it is no fork.
    fork_periods = [group.runs[0].since for group in groups]
    titles = []
    for group, period in zip(groups, fork_periods, strict=True):
        titles.append(display_name(group).replace(f", at={period}", f"\nfrom period {period}"))
    columns = _fork_columns(fork_periods, options.width)
    figure, panels = panel_grid(titles, options.width, max_columns=columns, share_y=True)
    for axes, group in zip(panels, groups, strict=True):
        _draw_fan(axes, group)

    entries: LegendEntries = [("Median", legend_line(BLUE))]
    for band in reversed(FAN_BANDS):
        entries.append((band.name, Patch(color=SKY, alpha=band.opacity, linewidth=0)))
    if any(group.runs[0].parent_prices for group in groups):
        entries.append(("The run that was forked", legend_line("black", 0.9)))
    entries += quote_legend(any(_parent_quotes(group.runs[0]) for group in groups))
    add_legend(figure, entries + fundamental_legend(groups))

    run_counts = sorted({len(group.runs) for group in groups})
    counts = " or ".join(str(count) for count in run_counts)
    caption = f"The spread of the price in each period, over a group's {counts} distinct runs."
    if any(period > 1 for period in fork_periods):
        caption += " The upright line marks the last period before the fork."
    return CaptionedFigure(figure, caption)


def _fork_columns(fork_periods: list[int], width: float) -> int | None:
    """Return the number of columns that gives each period of forking its own, if that works.

    The periods must repeat in order, as in 5, 9, 5, 9, and there must be room for the columns.
    """
    distinct_periods = list(dict.fromkeys(fork_periods))
    columns = len(distinct_periods)
    repeats_in_order = fork_periods == distinct_periods * (len(fork_periods) // columns)
    if repeats_in_order and 1 < columns <= width / MIN_FAN_PANEL_INCHES:
        return columns
    return None


def _parent_quotes(series: Series) -> tuple[int, ...]:
    return series.trading.parent_quotes if series.trading else ()


def _draw_fan(axes: Axes, group: Group) -> None:
    first_run = group.runs[0]
    is_fork = first_run.since > 1
    has_one_parent = len({series.parent_prices for series in group.runs}) == 1
    if is_fork and not has_one_parent:
        raise InputError(f"{group.name} pools forks of different runs. Add --by group,parent.")

    # A row for each period and a column for each run. Shorter runs are padded with NaN.
    price_paths = [series.prices for series in group.runs]
    prices = np.array(list(itertools.zip_longest(*price_paths, fillvalue=np.nan)))
    periods = np.arange(1, len(prices) + 1)
    for band in FAN_BANDS:
        percentiles = [band.tail_percent, 100 - band.tail_percent]
        low, high = np.nanpercentile(prices, percentiles, axis=1)
        axes.fill_between(periods, low, high, color=SKY, alpha=band.opacity, linewidth=0)
    plot_by_period(axes, np.nanmedian(prices, axis=1), BLUE, 1.3)

    if has_one_parent and first_run.parent_prices:
        plot_by_period(axes, np.array(first_run.parent_prices), "black", 0.9)
        mark_quotes(axes, first_run.parent_prices, _parent_quotes(first_run), "black")
    if is_fork:
        axes.axvline(first_run.since - 1, color=GREY, linewidth=0.6)
    draw_fundamental_and_set_scale(axes, first_run.fundamentals)
