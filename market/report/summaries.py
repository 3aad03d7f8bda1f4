"""Figures of what a group's runs come to: categories, errors and the rules' shares."""

from collections.abc import Sequence

import numpy as np
from matplotlib.patches import Patch

from market.analysis.groups.grouping import Group
from market.analysis.groups.unknown_words import why_no_value
from market.analysis.measures.bubbles import CATEGORIES
from market.analysis.tables import switching
from market.analysis.tables.arrange import true_name
from market.errors import InputError
from market.report import drawing
from market.report.drawing import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    SKY,
    Captioned,
    Look,
    Picture,
)

CATEGORY_KEYS = dict(
    zip(
        CATEGORIES,
        (
            ("No bubble, calm", BLUE),
            ("No bubble, volatile", SKY),
            ("Early bubble", ORANGE),
            ("Late bubble", PURPLE),
            ("Persistent bubble", RED),
            ("Other bubble", GREY),
        ),
        strict=True,
    )
)
ERROR_KEYS = {
    "dispersion_error": ("From disagreement", BLUE, -0.2),
    "common_error": ("Shared by all seats", ORANGE, 0.2),
}
PALE = "#dddddd"
ERROR_FLOOR = 0.001
SIDE_BY_SIDE = 6.0


def categories(groups: Sequence[Group], look: Look) -> Captioned:
    if not any(group.values("bubble") for group in groups):
        why = why_no_value([group.readings("bubble") for group in groups])
        raise InputError(f"Categories go by whether a run has a bubble, and none says. {why}")
    groups = [group for group in groups if group.readings("bubble").is_measurable]
    is_wide = look.width >= SIDE_BY_SIDE
    names, height = drawing.rows_of_groups(groups, look, 0.28 if is_wide else 0.4)
    if is_wide:
        figure = Picture((look.width, max(2.8, height)))
        paths, shares = figure.subplots(1, 2, width_ratios=(3, 2))
    else:
        figure = Picture((look.width, 1.8 + height))
        grid = figure.add_gridspec(2, height_ratios=(1.8, height - 0.3))
        paths, shares = (figure.add_subfigure(grid[row]).subplots() for row in range(2))
    left = np.zeros(len(groups))
    pairs = [pair for group in groups for pair in zip(group.runs, group.run_rows, strict=True)]
    keys = []
    for category, (words, colour) in CATEGORY_KEYS.items():
        if runs := [series for series, row in pairs if row["category"] == category]:
            drawing.plot(paths, drawing.median_run(runs).prices, colour, 1.3)
            keys.append((words, drawing.line(colour, 3)))
        # A share of all runs, so that the undecided ones are left over.
        lengths = np.array([group.summary[f"{category}_low"] or 0 for group in groups])
        shares.barh(range(len(groups)), lengths, left=left, color=colour)
        left += lengths
    if (left < 1 - 1e-9).any():
        shares.barh(range(len(groups)), 1 - left, left=left, color=PALE)
        keys.append(("Undecided", drawing.line(PALE, 3)))
    paths.set(xlabel="Period", ylabel="Price")
    shares.set(xlabel="Share of runs", xlim=(0, 1), yticks=range(len(groups)), yticklabels=names)
    shares.set_ylim(len(groups) - 0.5, -0.5)
    if keys:
        drawing.legend(figure, keys)
    caption = (
        "Categories of run: each one's run with the median mean price, and its share by group."
    )
    return Captioned(figure, caption)


def errors(groups: Sequence[Group], look: Look) -> Captioned:
    groups = [group for group in groups if group.values("common_error")]
    if not groups:
        raise InputError("Errors need forecasts, and these runs have none. Choose another --kind.")
    names, height = drawing.rows_of_groups(groups, look)
    figure = Picture((look.width, max(1.8, height)))
    axes = figure.subplots()
    places = np.arange(len(groups))
    for measure, (_, colour, shift) in ERROR_KEYS.items():
        lengths = [max(group.summary[measure] - ERROR_FLOOR, 0) for group in groups]
        axes.barh(places + shift, lengths, 0.4, left=ERROR_FLOOR, color=colour)
    largest = max(group.summary[measure] for group in groups for measure in ERROR_KEYS)
    axes.set_xlim(ERROR_FLOOR, max(1, 2 * largest))
    axes.set(xscale="log", xlabel="Mean squared error", yticks=places, yticklabels=names)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.set_ylim(len(groups) - 0.5, -0.5)
    drawing.legend(figure, [(words, Patch(color=own)) for words, own, _ in ERROR_KEYS.values()])
    caption = f"The two parts of the forecast error. The scale is logarithmic, from {ERROR_FLOOR}."
    return Captioned(figure, caption)


def shares(groups: Sequence[Group], look: Look) -> Captioned:
    fitted = [(group, rows) for group in groups if (rows := switching.shares([group]).rows)]
    if not fitted:
        raise InputError(
            f"The switching model needs runs of {switching.FEWEST_PERIODS} periods, with a known "
            "fundamental."
        )
    titles = [true_name(group) for group, _ in fitted]
    figure, panels = drawing.panels(titles, look, "Share of each rule", sharey=True)
    colours = (BLUE, ORANGE, RED, GREEN)
    for axes, (_, rows) in zip(panels, fitted, strict=True):
        weights = [[row[rule] for row in rows] for rule in switching.RULES]
        axes.stackplot([row["period"] for row in rows], weights, colors=colours, linewidth=0)
        axes.margins(0)
    words = [rule.replace("_", " ").capitalize() for rule in switching.RULES]
    drawing.legend(
        figure, [(name, Patch(color=own)) for name, own in zip(words, colours, strict=True)]
    )
    caption = (
        "Each rule's weight in the switching model of Anufriev and Hommes (2012), fitted to the "
        "group, as a mean over its runs."
    )
    return Captioned(figure, caption)
