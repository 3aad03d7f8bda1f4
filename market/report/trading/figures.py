"""The figures that only trading runs have: `volume`, `wealth` and `curves`."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from market.analysis.groups.group import Group
from market.analysis.measures.series import Series
from market.analysis.measures.trading.measures import trading_of
from market.analysis.story.trading.curves import Curve, curve_of, view_of_curves
from market.analysis.tables.arrange import display_name
from market.errors import InputError
from market.record.spans import span_names
from market.report.drawing import (
    BLUE,
    GREY,
    PALETTE,
    RED,
    SKY,
    CaptionedFigure,
    FigureOptions,
    LegendEntries,
    add_legend,
    fundamental_legend,
    legend_line,
    median_run,
    panel_grid,
)
from market.report.trading.quotes import QUOTE_STYLE, quote_legend
from market.text import counted, some_of

MAX_RUNS_NAMED = 8
# The palette's last colour is grey, which is kept for the occupants that get no other.
OCCUPANT_COLOURS = PALETTE[:-1]
# The curves go on this far past the view's last share, so that their upright ends show.
SHARES_MARGIN = 1.08


def volume_figure(groups: Sequence[Group], options: FigureOptions) -> CaptionedFigure:
    """Draw the shares that changed hands in each period, as a mean over each group's runs."""
    titles = [display_name(group) for group in groups]
    figure, panels = panel_grid(titles, options.width, "Shares traded", share_y=True)
    for axes, group in zip(panels, groups, strict=True):
        # A row for each period and a column for each run. Shorter runs are padded with NaN.
        paths = [trading_of(series).volumes for series in group.every_run]
        volumes = np.array(list(itertools.zip_longest(*paths, fillvalue=np.nan)), float)
        periods = np.arange(1, len(volumes) + 1)
        axes.bar(periods, np.nanmean(volumes, axis=1), color=SKY, linewidth=0)
        if len(paths) > 1:
            least, most = np.nanmin(volumes, axis=1), np.nanmax(volumes, axis=1)
            axes.vlines(periods, least, most, color=BLUE, linewidth=0.5)
        axes.set_xlim(0.4, len(volumes) + 0.6)
        axes.yaxis.set_major_locator(MaxNLocator("auto", integer=True))
    panels[0].set_ylim(0, 1.05 * max(1, *(axes.dataLim.y1 for axes in panels)))

    caption = "The shares that changed hands in each period."
    if any(len(group.every_run) > 1 for group in groups):
        add_legend(figure, [("Mean", Patch(color=SKY)), ("Least to most", legend_line(BLUE, 0.5))])
        caption += " The mean and the range are over the runs that reached the period."
    return CaptionedFigure(figure, caption, ("turnover",))


def wealth_figure(groups: Sequence[Group], options: FigureOptions) -> CaptionedFigure:
    """Draw each seat's wealth in each group's median run, coloured by who held the seat."""
    shown_runs = [_typical_run(group) for group in groups]
    figure, panels = panel_grid([display_name(group) for group in groups], options.width, "Wealth")
    colour_by_name: dict[str, str] = {}
    for axes, series in zip(panels, shown_runs, strict=True):
        trading = trading_of(series)
        # Row t holds each seat's wealth after period t, and row 0 its opening wealth.
        wealth = np.vstack([trading.opening_wealth, trading.wealth])
        for span, name in zip(series.spans, span_names(series.spans), strict=True):
            if name not in colour_by_name:
                spare_colours = OCCUPANT_COLOURS[len(colour_by_name) :]
                colour_by_name[name] = spare_colours[0] if spare_colours else GREY
            # An occupant's line starts from what it inherited, and may have no price yet.
            periods = np.arange(span.periods[0] - 1, min(span.periods[-1] + 1, len(wealth)))
            held = wealth[periods, span.seat - 1]
            axes.plot(periods, held, color=colour_by_name[name], linewidth=0.9, alpha=0.85)

    entries: LegendEntries = []
    for name, colour in colour_by_name.items():
        if colour != GREY:
            entries.append((name, legend_line(colour)))
    if GREY in colour_by_name.values():
        entries.append(("Others", legend_line(GREY)))
    add_legend(figure, entries)
    caption = (
        "Each seat's wealth: its cash, plus its shares at the period's price or quote. Shares "
        "count at the fundamental in period 0, and at the buy-back after the last period. Each "
        f"panel has its own scale. {_which_runs(groups, shown_runs)}"
    )
    return CaptionedFigure(figure, caption, ())


def curves_figure(groups: Sequence[Group], options: FigureOptions) -> CaptionedFigure:
    """Draw one period's demand and supply in each group's median run."""
    shown_runs = [_typical_run(group) for group in groups]
    periods = [_period_to_draw(series, options.period) for series in shown_runs]
    volumes = []
    titles = []
    for group, series, period in zip(groups, shown_runs, periods, strict=True):
        volume = int(trading_of(series).volumes[period - 1])
        price = f"{series.prices[period - 1]:.2f}"
        result = f"{volume:,} at {price}" if volume else f"quote {price}"
        titles.append(f"{display_name(group)}\nPeriod {period}: {result}")
        volumes.append(volume)

    figure, panels = panel_grid(titles, options.width)
    figure.supxlabel("Shares")
    is_cut = False
    for axes, series, period in zip(panels, shown_runs, periods, strict=True):
        is_cut |= _draw_curves(axes, series, period)

    entries = [("Demand", legend_line(BLUE, 2.2)), ("Supply", legend_line(RED))]
    if any(volumes):
        entries.append(("Price and volume", legend_line("black", linestyle="", marker="o", ms=4)))
    add_legend(figure, entries + quote_legend(not all(volumes)) + fundamental_legend(groups))

    caption = "The shares that were bid for and offered at each price."
    if options.period is None:
        caption += " The period is the one in which shares traded furthest from the fundamental"
        caption += "." if all(volumes) else ", or the first if they never traded."
    if is_cut:
        caption += " Some orders lie far outside the axes."
    return CaptionedFigure(figure, f"{caption} {_which_runs(groups, shown_runs)}", ())


def _period_to_draw(series: Series, wanted: int | None) -> int:
    if wanted is None:
        gaps = np.abs(series.prices - series.fundamentals)
        gaps[trading_of(series).is_quote] = -1
        return int(gaps.argmax()) + 1
    if not 1 <= wanted <= series.prices.size:
        raise InputError(
            f"The run {series.run} has no period {wanted}: it has played "
            f"{counted(series.prices.size, 'period')}. Give --period one of those."
        )
    return wanted


def _draw_curves(axes: Axes, series: Series, period: int) -> bool:
    """Draw both curves and where they cross, and return whether any order is out of view."""
    trading = trading_of(series)
    book = [trading.orders_in(period)]
    demand, supply = curve_of(book, "buy"), curve_of(book, "sell")
    price, fundamental = float(series.prices[period - 1]), series.fundamentals[period - 1]
    view = view_of_curves(demand, supply, price, fundamental)

    # Demand is the wider line, so that it shows where supply runs along it.
    _draw_staircase(axes, demand, view.low, BLUE, 2.2)
    _draw_staircase(axes, supply, view.high, RED, 1.1)
    axes.axhline(fundamental, color="black", linewidth=0.6, linestyle=":")
    volume = trading.volumes[period - 1]
    dot: dict[str, Any] = QUOTE_STYLE | {
        "markersize": 4,
        "markerfacecolor": "black" if volume else "white",
    }
    axes.plot([volume], [price], color="black", clip_on=False, zorder=4, **dot)
    axes.set(xlim=(0, SHARES_MARGIN * view.shares), ylim=(view.low, view.high))
    return any(step.limit > view.high or step.end > view.shares for step in (*demand, *supply))


def _draw_staircase(axes: Axes, curve: Curve, edge: float, colour: str, width: float) -> None:
    """Draw a curve, which after its last order goes straight to the `edge` of the view."""
    if not curve:
        return
    corners = []
    for step in curve:
        corners += [(step.start, step.limit), (step.end, step.limit)]
    corners.append((curve[-1].end, edge))
    axes.plot(*zip(*corners, strict=True), color=colour, linewidth=width)


def _typical_run(group: Group) -> Series:
    """Return the median of the finished runs, or of the unfinished ones if there are no others."""
    finished = [series for series in group.runs if series.prices.size]
    return median_run(finished or group.every_run)


def _which_runs(groups: Sequence[Group], shown_runs: Sequence[Series]) -> str:
    names = some_of([series.run for series in shown_runs], MAX_RUNS_NAMED)
    if all(len(group.every_run) == 1 for group in groups):
        return f"Shown: {names}."
    return f"Shown is each group's run with the median mean price (the higher of two): {names}."
