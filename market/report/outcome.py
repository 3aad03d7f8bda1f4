"""The `outcome` figure: a measure's mean with its confidence interval.

It has one of two layouts: a row for each group, or lines against a label, such as a swept value.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from market.analysis.groups.group import Group, runs_of
from market.analysis.groups.slices import shared_label, slices_along, values_of
from market.analysis.groups.undecided_text import why_no_value
from market.analysis.inference.intervals import NO_INTERVAL, Interval, mean_interval, modes_of
from market.analysis.measures.by_game import games_of
from market.analysis.measures.procedures import Procedure
from market.analysis.measures.rows import ALL_MEASURES, YES_OR_NO
from market.analysis.measures.terms import TERMS
from market.analysis.measures.unknowns import Bounds
from market.analysis.tables.arrange import display_name
from market.analysis.tables.tipping import is_scale
from market.economy import GameName
from market.errors import InputError, suggest
from market.report.drawing import (
    BLUE,
    CHARACTERS_PER_INCH,
    GREY,
    PALETTE,
    CaptionedFigure,
    FigureOptions,
    LegendEntries,
    StyledFigure,
    add_legend,
    row_labels,
    wrap_name,
)
from market.report.human_value import published_human_value
from market.report.tipping_marks import mark_crossings

HUMAN_LEGEND_NAME = "People (Hommes et al., 2008)"
MARKERS = "osD^v"
AXIS_NAME_BY_LABEL = {"at": "Period of the fork"}
# Without `--measure`, the first of these that any run has is drawn. Both games together go by
# trading's.
DEFAULT_MEASURES: dict[GameName, tuple[str, ...]] = {
    "forecasting": ("bubble", "rad", "iqr"),
    "trading": ("rad", "quote_share"),
}
# These measures are shares, so their axis runs from 0 to 1, with room for the markers.
SHARE_MEASURES = (*YES_OR_NO, "bias", "quote_share", "consistency")
SHARE_LIMITS = (-0.04, 1.04)


class MeanWithIntervals(NamedTuple):
    """What one marker and its bars show."""

    mean: float | None
    """The mean over the runs that decide the measure."""
    interval: Interval
    """The 95% confidence interval."""
    student_interval: Interval
    """Student's plain interval, if `interval` is a widened one. Otherwise it is `NO_INTERVAL`."""
    undecided_bounds: Bounds | None
    """Where the mean over all the runs may lie, if some of them are undecided."""


class _Chart(NamedTuple):
    """A figure with its markers drawn, which still lacks its legend and the measure's name."""

    figure: StyledFigure
    legend_entries: LegendEntries
    points: list[MeanWithIntervals]
    crossings: str = ""
    """The caption's sentences on where a share crosses a half."""


def outcome_figure(groups: Sequence[Group], options: FigureOptions) -> CaptionedFigure:
    """Draw a measure's mean and its 95% confidence interval, by group or against a label."""
    measure = choose_measure(groups, options.measure)
    groups = [group for group in groups if group.readings(measure).is_measurable]
    human_value = published_human_value(groups, measure) if options.human else None
    measure_name = TERMS[measure].words

    x_label = _choose_x_label(groups, options.against)
    if x_label:
        chart = _chart_against_label(groups, x_label, measure, options.width)
    else:
        chart = _chart_by_group(groups, measure, options.width)
    figure, entries, points, crossings = chart
    is_vertical = bool(x_label)
    _set_up_measure_axis(figure, measure, is_vertical)

    if human_value is not None:
        [axes] = figure.axes
        draw_line = axes.axhline if is_vertical else axes.axvline
        human_line = draw_line(human_value, color=GREY, linewidth=0.9, linestyle="--")
        entries.append((HUMAN_LEGEND_NAME, human_line))
    if entries:
        add_legend(figure, entries)

    caption = f"{measure_name}, with 95% intervals over runs. {how_to_read(points)}"
    if crossings:
        caption += f" {crossings}"
    if measure == "bias":
        caption += f" {groups[0].bias.procedure.assumption}"
    if human_value is not None:
        caption += " The dashed line is the published value for six groups of people."
    return CaptionedFigure(figure, caption.strip(), (measure,))


def choose_measure(groups: Sequence[Group], wanted: str | None) -> str:
    """Return the wanted measure, or else a default one. Some run must have a value of it."""
    if wanted and wanted not in ALL_MEASURES:
        raise InputError(f"A run has no measure '{wanted}'. {suggest(wanted, ALL_MEASURES)}")
    candidates = (wanted,) if wanted else DEFAULT_MEASURES[games_of(runs_of(groups))[-1]]
    for measure in candidates:
        if any(group.values(measure) for group in groups):
            return measure
    reason = why_no_value([group.readings(candidates[0]) for group in groups])
    raise InputError(f"No run has a value of {candidates[0]}. {reason}")


def _choose_x_label(groups: Sequence[Group], against: str | None) -> str | None:
    """Return the label for the horizontal axis, or `None` to give each group a row."""
    if against is None:
        return _only_varying_swept_label(groups)
    if "," in against:
        raise InputError("Two values of --against make a phase figure. Add --kind phase.")
    label = shared_label(groups, against)
    return None if label == "group" else label


def _only_varying_swept_label(groups: Sequence[Group]) -> str | None:
    """Return the swept label that all the groups have and differ in, if there is just one."""
    first_values, *other_values = [group.swept_values for group in groups]
    varying = []
    for label, first_value in first_values.items():
        is_shared = all(label in values for values in other_values)
        if is_shared and any(values[label] != first_value for values in other_values):
            varying.append(label)
    return varying[0] if len(varying) == 1 else None


def mean_with_intervals(group: Group, measure: str) -> MeanWithIntervals:
    readings = group.readings(measure)
    humps = modes_of(measure, group.every_run)
    interval = mean_interval(readings, measure, humps)
    if readings.undecided:
        return MeanWithIntervals(readings.mean, interval, NO_INTERVAL, readings.bounds)
    student_interval = NO_INTERVAL
    if interval.procedure is Procedure.TWO_HUMPS:
        student_interval = mean_interval(readings, measure)
    return MeanWithIntervals(readings.mean, interval, student_interval, None)


def _chart_by_group(groups: Sequence[Group], measure: str, width: float) -> _Chart:
    """Draw a row for each group, with the measure on the horizontal axis."""
    names, height = row_labels(groups, max_width=width * 0.4)
    figure = StyledFigure((width, max(height, 1.6)))
    axes = figure.subplots()
    points = [mean_with_intervals(group, measure) for group in groups]
    rows = range(len(groups))
    draw_points(axes, rows, points, "o", BLUE, is_vertical=False)
    axes.set(yticks=rows, yticklabels=names, ylim=(len(groups) - 0.5, -0.5))  # first at the top
    return _Chart(figure, [], points)


def _chart_against_label(groups: Sequence[Group], label: str, measure: str, width: float) -> _Chart:
    """Draw the measure against a label's values, with a line for each set of like groups."""
    lines = slices_along(groups, [label])
    values = values_of(groups, label)
    is_numeric = is_scale(groups, label)
    figure = StyledFigure((width, min(0.45 * width + 1.0, 3.6)))
    axes = figure.subplots()
    axes.set_xlabel(AXIS_NAME_BY_LABEL.get(label, label))
    if is_numeric:
        x_by_value = _set_up_numeric_axis(axes, values)
    else:
        x_by_value = _set_up_categorical_axis(axes, values, width)

    # Each line is shifted sideways a little, so that bars at one value do not hide each other.
    smallest_gap = min(np.diff(sorted(set(x_by_value.values()))), default=1)
    share_of_gap = min(0.06, 0.4 / len(lines))
    shifts = (np.arange(len(lines)) - (len(lines) - 1) / 2) * share_of_gap * smallest_gap

    entries: LegendEntries = []
    all_points = []
    colours = [PALETTE[index % len(PALETTE)] for index in range(len(lines))]
    for index, (line, colour) in enumerate(zip(lines, colours, strict=True)):
        ordered_values = [value for value in values if (value,) in line.cells]
        points = [mean_with_intervals(line.cells[value,], measure) for value in ordered_values]
        positions = [x_by_value[value] + shifts[index] for value in ordered_values]
        line_format = MARKERS[index % len(MARKERS)]
        if is_numeric:  # only then is there anything between the markers
            line_format += "-"
        markers = draw_points(axes, positions, points, line_format, colour, is_vertical=True)
        entries.append((display_name(line.whole), markers))
        all_points += points

    # A single line needs no legend, unless it has to say that stand-ins played.
    if len(entries) == 1 and not any(group.has_stand_ins for group in groups):
        entries = []
    crossings = ""
    if is_numeric and measure in YES_OR_NO and len(values) > 1:
        crossings = mark_crossings(axes, lines, colours, label, measure)
    return _Chart(figure, entries, all_points, crossings)


def _set_up_numeric_axis(axes: Axes, values: list[str]) -> dict[str, float]:
    """Set the ticks of the horizontal axis, and return where each value is on it."""
    x_by_value = {value: float(value) for value in values}
    are_whole = all(x.is_integer() for x in x_by_value.values())
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=are_whole))
    return x_by_value


def _set_up_categorical_axis(axes: Axes, values: list[str], width: float) -> dict[str, float]:
    """Space the values evenly along the horizontal axis, and return where each one is."""
    characters = max(int(width * CHARACTERS_PER_INCH / (len(values) + 1)), 6)
    axes.set_xticks(range(len(values)), [wrap_name(value, characters) for value in values])
    axes.set_xlim(-0.5, len(values) - 0.5)
    return {value: float(index) for index, value in enumerate(values)}


def _set_up_measure_axis(figure: StyledFigure, measure: str, is_vertical: bool) -> None:
    """Name the measure's axis, in lines that fit along it, and fix its limits if it is a share."""
    [axes] = figure.axes
    name = TERMS[measure].words
    if is_vertical:
        axis_inches = figure.get_figheight() - 0.5
        axes.set_ylabel(wrap_name(name, int(axis_inches * CHARACTERS_PER_INCH)))
        if measure in SHARE_MEASURES:
            axes.set_ylim(*SHARE_LIMITS)
    else:
        axis_inches = 0.6 * figure.get_figwidth()  # the groups' names take the rest
        axes.set_xlabel(wrap_name(name, int(axis_inches * CHARACTERS_PER_INCH)))
        if measure in SHARE_MEASURES:
            axes.set_xlim(*SHARE_LIMITS)


def draw_points(
    axes: Axes,
    positions: Sequence[float],
    points: Sequence[MeanWithIntervals],
    line_format: str,
    colour: str,
    *,
    is_vertical: bool,
) -> Artist:
    """Draw a marker and its bars at each position, and return the markers for a legend.

    `is_vertical` says that the measure is on the vertical axis.
    """
    means = np.array([point.mean for point in points], float)
    draw_lines = axes.vlines if is_vertical else axes.hlines

    def draw_bars(all_bounds: Sequence[Bounds | None], width: float, opacity: float = 1) -> None:
        ends = np.array([bounds or (np.nan, np.nan) for bounds in all_bounds])
        # A bar with only one finite end runs from the mean to that end.
        low, high = np.where(np.isinf(ends), means[:, None], ends).T
        draw_lines(positions, low, high, color=colour, linewidth=width, alpha=opacity)

    draw_bars([point.interval.bounds for point in points], width=0.8)
    draw_bars([point.student_interval.bounds for point in points], width=2)
    draw_bars([point.undecided_bounds for point in points], width=6, opacity=0.3)
    x, y = (positions, means) if is_vertical else (means, positions)
    [markers] = axes.plot(x, y, line_format, color=colour, markersize=3.5, linewidth=1)
    return markers


def how_to_read(points: Sequence[MeanWithIntervals]) -> str:
    """Return the caption's sentences on what the intervals assume, and what each bar means."""
    procedures = dict.fromkeys(point.interval.procedure for point in points)
    sentences = [procedure.assumption for procedure in procedures if procedure]
    if any(point.student_interval.procedure for point in points):
        sentences.append("The heavier part of a bar is Student's plain interval.")
    if any(point.undecided_bounds for point in points):
        sentences.append(
            "Where runs are undecided, the mark is the mean of the others, the pale band is where "
            "the mean of all may lie, and the interval holds however they turn out."
        )
    if not np.isfinite([point.interval.bounds for point in points]).all():
        sentences.append("A bar is left out where the runs do not give its end.")
    return " ".join(sentences)
