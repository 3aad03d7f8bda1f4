"""The figures that sum up each group's runs: `categories`, `errors` and `shares`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from market.analysis.groups.group import Group
from market.analysis.groups.undecided_text import why_no_value
from market.analysis.measures.bubbles import CATEGORIES
from market.analysis.measures.series import Series
from market.analysis.tables import switching
from market.analysis.tables.arrange import display_name
from market.errors import InputError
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
    StyledFigure,
    add_legend,
    legend_line,
    median_run,
    panel_grid,
    plot_by_period,
    row_labels,
)

# The name in the legend and the colour of each of `CATEGORIES`, in its order.
CATEGORY_STYLES = (
    ("No bubble, calm", BLUE),
    ("No bubble, volatile", SKY),
    ("Early bubble", ORANGE),
    ("Late bubble", PURPLE),
    ("Persistent bubble", RED),
    ("Other bubble", GREY),
)
UNDECIDED_COLOUR = "#dddddd"
MIN_SIDE_BY_SIDE_INCHES = 6.0


class _ErrorBar(NamedTuple):
    """One of the two bars that each group has in the `errors` figure."""

    measure: str
    name: str
    colour: str
    offset: float
    """How far it is from the middle of the group's row, in rows."""


ERROR_BARS = (
    _ErrorBar("dispersion_error", "From disagreement", BLUE, -0.2),
    _ErrorBar("common_error", "Shared by all seats", ORANGE, 0.2),
)
# Where the bars start, since a logarithmic axis has no zero.
MIN_ERROR = 0.001
RULE_COLOURS = (BLUE, ORANGE, RED, GREEN)


def categories_figure(groups: Sequence[Group], options: FigureOptions) -> CaptionedFigure:
    """Draw the median run of each category, and each category's share of every group."""
    if not any(group.values("bubble") for group in groups):
        reason = why_no_value([group.readings("bubble") for group in groups])
        raise InputError(
            "A run's category depends on whether it has a bubble, and that is known for no run. "
            f"{reason}"
        )
    groups = [group for group in groups if group.readings("bubble").is_measurable]
    figure, price_axes, share_axes, names = _category_panels(groups, options.width)

    # Each group has one bar, to which every category adds a piece.
    rows = range(len(groups))
    bar_ends = np.zeros(len(groups))
    entries: LegendEntries = []
    for category, (name, colour) in zip(CATEGORIES, CATEGORY_STYLES, strict=True):
        runs = _runs_in_category(groups, category)
        if runs:
            plot_by_period(price_axes, median_run(runs).prices, colour, 1.3)
            entries.append((name, legend_line(colour, 3)))
        # The lower bound is the share of all runs, so the undecided ones are left over.
        shares = np.array([group.summary[f"{category}_low"] or 0 for group in groups])
        share_axes.barh(rows, shares, left=bar_ends, color=colour)
        bar_ends += shares
    if (bar_ends < 1 - 1e-9).any():
        share_axes.barh(rows, 1 - bar_ends, left=bar_ends, color=UNDECIDED_COLOUR)
        entries.append(("Undecided", legend_line(UNDECIDED_COLOUR, 3)))

    price_axes.set(xlabel="Period", ylabel="Price")
    share_axes.set(xlabel="Share of runs", xlim=(0, 1), yticks=rows, yticklabels=names)
    share_axes.set_ylim(len(groups) - 0.5, -0.5)  # the first group is at the top
    if entries:
        add_legend(figure, entries)
    caption = (
        "Categories of run: each one's run with the median mean price, and its share by group."
    )
    return CaptionedFigure(figure, caption)


def _category_panels(
    groups: Sequence[Group], width: float
) -> tuple[StyledFigure, Axes, Axes, list[str]]:
    """Return the figure, its axes for the prices and for the shares, and the groups' names.

    The two panels are side by side if there is room, and otherwise one above the other.
    """
    if width >= MIN_SIDE_BY_SIDE_INCHES:
        names, height = row_labels(groups, max_width=width * 0.28)
        figure = StyledFigure((width, max(2.8, height)))
        price_axes, share_axes = figure.subplots(1, 2, width_ratios=(3, 2))
    else:
        names, height = row_labels(groups, max_width=width * 0.4)
        price_height = 1.8
        figure = StyledFigure((width, price_height + height))
        grid = figure.add_gridspec(2, height_ratios=(price_height, height - 0.3))
        # In a subfigure of its own, the price panel is not narrowed by the names below it.
        price_axes = figure.add_subfigure(grid[0]).subplots()
        share_axes = figure.add_subfigure(grid[1]).subplots()
    return figure, price_axes, share_axes, names


def _runs_in_category(groups: Sequence[Group], category: str) -> list[Series]:
    runs = []
    for group in groups:
        for series, measures in zip(group.runs, group.run_rows, strict=True):
            if measures["category"] == category:
                runs.append(series)
    return runs


def errors_figure(groups: Sequence[Group], options: FigureOptions) -> CaptionedFigure:
    """Draw each group's squared forecast error, split into disagreement and the common error."""
    groups = [group for group in groups if group.values("common_error")]
    if not groups:
        raise InputError("Errors need forecasts, and these runs have none. Choose another --kind.")
    names, height = row_labels(groups, max_width=options.width * 0.4)
    figure = StyledFigure((options.width, max(1.8, height)))
    axes = figure.subplots()

    rows = np.arange(len(groups))
    all_errors = []
    for bar in ERROR_BARS:
        errors = [group.summary[bar.measure] for group in groups]
        lengths = [max(error - MIN_ERROR, 0) for error in errors]
        axes.barh(rows + bar.offset, lengths, height=0.4, left=MIN_ERROR, color=bar.colour)
        all_errors += errors

    axes.set_xlim(MIN_ERROR, max(1, 2 * max(all_errors)))
    axes.set(xscale="log", xlabel="Mean squared error", yticks=rows, yticklabels=names)
    # The usual labels of a logarithmic axis are mathtext, which the style turns off.
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.set_ylim(len(groups) - 0.5, -0.5)  # the first group is at the top
    add_legend(figure, [(bar.name, Patch(color=bar.colour)) for bar in ERROR_BARS])
    caption = f"The two parts of the forecast error. The scale is logarithmic, from {MIN_ERROR}."
    return CaptionedFigure(figure, caption)


def shares_figure(groups: Sequence[Group], options: FigureOptions) -> CaptionedFigure:
    """Draw each rule's share over the periods, in the switching model fitted to each group."""
    titles = []
    rows_by_panel = []
    for group in groups:
        rows = switching.shares([group]).rows
        if rows:
            titles.append(display_name(group))
            rows_by_panel.append(rows)
    if not titles:
        raise InputError(
            f"The switching model needs runs of {switching.FEWEST_PERIODS} periods, with a known "
            "fundamental."
        )

    figure, panels = panel_grid(titles, options.width, "Share of each rule", share_y=True)
    for axes, rows in zip(panels, rows_by_panel, strict=True):
        periods = [row["period"] for row in rows]
        shares_by_rule = []
        for rule in switching.RULES:
            shares_by_rule.append([row[rule] for row in rows])
        axes.stackplot(periods, shares_by_rule, colors=RULE_COLOURS, linewidth=0)
        axes.margins(0)

    entries: LegendEntries = []
    for rule, colour in zip(switching.RULES, RULE_COLOURS, strict=True):
        entries.append((rule.replace("_", " ").capitalize(), Patch(color=colour)))
    add_legend(figure, entries)
    caption = (
        "Each rule's weight in the switching model of Anufriev and Hommes (2012), fitted to the "
        "group, as a mean over its runs."
    )
    return CaptionedFigure(figure, caption)
