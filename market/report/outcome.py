"""One measure with its interval: by group, or against a swept value."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from market.analysis.groups.grouping import Group
from market.analysis.groups.unknown_words import why_no_value
from market.analysis.inference.intervals import NO_INTERVAL, Interval, humps_of, mean_interval
from market.analysis.measures import published
from market.analysis.measures.procedures import Procedure
from market.analysis.measures.rows import MEASURES, YES_OR_NO
from market.analysis.measures.series import Series
from market.analysis.measures.terms import TERMS
from market.analysis.measures.unknowns import Bounds, Readings
from market.analysis.tables.arrange import true_name
from market.economy import PAPERS
from market.errors import InputError, suggest
from market.report import drawing
from market.report.drawing import BLUE, GREY, PALETTE, Captioned, Look, Picture
from market.text import label_key

HUMANS = "People (Hommes et al., 2008)"
MARKERS = "osD^v"
PLAIN_AXES = {"at": "Period of the fork"}

Keys = list[tuple[str, Artist]]
Runs = list[tuple[Group, Series]]


class Estimate(NamedTuple):
    mean: float | None
    interval: Interval
    plain: Interval
    """Student's interval, where `interval` is wider than it."""
    bounds: Bounds | None
    """Of the mean over all runs, where some are undecided."""


def outcome(groups: Sequence[Group], look: Look) -> Captioned:
    measure = look.measure or _usual_measure(groups)
    if measure not in MEASURES:
        raise InputError(f"A run has no measure '{measure}'. {suggest(measure, MEASURES)}")
    if not any(group.values(measure) for group in groups):
        why = why_no_value([group.readings(measure) for group in groups])
        raise InputError(f"No run has a value of {measure}. {why}")
    groups = [group for group in groups if group.readings(measure).is_measurable]
    human = _human_value(groups, measure) if look.human else None
    words = TERMS[measure].words
    if key := _swept_key(groups, look.against):
        figure, keys, estimates = _against(groups, key, measure, look)
    else:
        figure, keys, estimates = _by_group(groups, measure, look)
    [axes] = figure.axes
    letters = (figure.get_figheight() - 0.5 if key else 0.6 * look.width) * drawing.LETTERS_AN_INCH
    (axes.set_ylabel if key else axes.set_xlabel)(drawing.short(words, int(letters)))
    if human is not None:
        rule = axes.axhline if key else axes.axvline
        keys.append((HUMANS, rule(human, color=GREY, linewidth=0.9, linestyle="--")))
    if measure in (*YES_OR_NO, "bias"):
        (axes.set_ylim if key else axes.set_xlim)(-0.04, 1.04)
    if keys:
        drawing.legend(figure, keys)
    caption = f"{words}, with 95% intervals over runs. {_how_to_read(estimates)}"
    if measure == "bias":
        caption += f" {groups[0].bias.procedure.assumption}"
    if human is not None:
        caption += " The dashed line is the published value for six groups of people."
    return Captioned(figure, caption.strip(), (measure,))


def estimate(runs: Runs, measure: str) -> Estimate:
    readings = Readings.of(group.measures_of(series)[measure] for group, series in runs)
    interval = mean_interval(readings, measure, humps_of(measure, [series for _, series in runs]))
    is_widened = interval.procedure is Procedure.TWO_HUMPS and not readings.undecided
    plain = mean_interval(readings, measure) if is_widened else NO_INTERVAL
    return Estimate(readings.mean, interval, plain, readings.bounds if readings.undecided else None)


def _usual_measure(groups: Sequence[Group]) -> str:
    """The first of these that some group has."""
    for measure in ("bubble", "rad", "iqr"):
        if any(group.values(measure) for group in groups):
            return measure
    return "bubble"


def _how_to_read(estimates: Sequence[Estimate]) -> str:
    procedures = dict.fromkeys(point.interval.procedure for point in estimates)
    sentences = [procedure.assumption for procedure in procedures if procedure]
    if any(point.plain.procedure for point in estimates):
        sentences.append("The heavier part of a bar is Student's plain interval.")
    if any(point.bounds for point in estimates):
        sentences.append(
            "Where runs are undecided, the mark is the mean of the others, the pale band is where "
            "the mean of all may lie, and the interval holds however they turn out."
        )
    if not np.isfinite([point.interval.bounds for point in estimates]).all():
        sentences.append("A bar is left out where the runs do not give its end.")
    return " ".join(sentences)


def _human_value(groups: Sequence[Group], measure: str) -> float:
    [row] = [row for row in published.table_2() if row["name"] == "Humans"]
    if measure not in row:
        known = ", ".join(key for key in row if key in MEASURES)
        raise InputError(f"The published human row has no {measure}. Choose one of {known}.")
    for group in groups:
        if difference := next(filter(None, map(_unlike_the_peoples, group.every_run)), None):
            raise InputError(
                f"The published human row is of the paper's market, and {group.name} has "
                f"{difference}. Leave out --human."
            )
    if measure == "bias" and groups[0].bias.errors == "robust":
        raise InputError(
            "The published BIAS of people comes from a regression's F-test. Add --bias-errors "
            "classic, or leave out --human."
        )
    return float(row[measure])


def _unlike_the_peoples(series: Series) -> str:
    """What sets the run's market apart from the one that the people played. Empty if nothing."""
    course = series.path.course
    if len(course) != published.PAPER_PERIODS or series.since > 1:
        first = f" from period {series.since} on" if series.since > 1 else ""
        return f"{len(course)} periods{first} in place of {published.PAPER_PERIODS}"
    terms = {(economy.is_papers_kind, *economy.public_facts.values()) for economy in course}
    if terms != {(True, PAPERS.interest, PAPERS.dividend)} or not series.fundamental_known:
        return "another economy"
    if series.settings.cap != published.PAPER_CAP:
        return f"a cap of {series.settings.cap:g} in place of {published.PAPER_CAP}"
    return ""


def _swept_key(groups: Sequence[Group], written: str | None) -> str | None:
    """Unless one is named, the only one that varies. `group` asks for none."""
    if written is None:
        first, *others = [group.swept_values for group in groups]
        shared = [key for key in first if all(key in other for other in others)]
        varying = [key for key in shared if any(other[key] != first[key] for other in others)]
        return varying[0] if len(varying) == 1 else None
    runs = [series for group in groups for series in group.every_run]
    labels = [key for key in runs[0].labels if all(key in series.labels for series in runs)]
    if (key := label_key(written)) not in labels:
        raise InputError(f"Not every run has a value of '{written}'. {suggest(written, labels)}")
    return None if key == "group" else key


def _draw(
    axes: Axes,
    places: Sequence[float],
    estimates: Sequence[Estimate],
    form: str,
    colour: str,
    *,
    upright: bool,
) -> Artist:
    """Draws each estimate's mark and bars, and returns the marks for a legend."""
    means = np.array([point.mean for point in estimates], float)

    def bars(spans: Sequence[Bounds | None], width: float, alpha: float = 1) -> None:
        ends = np.array([span or (np.nan, np.nan) for span in spans])
        # A bar with only one end runs from the mean to that end.
        low, high = np.where(np.isinf(ends), means[:, None], ends).T
        lines = axes.vlines if upright else axes.hlines
        lines(places, low, high, color=colour, linewidth=width, alpha=alpha)

    bars([point.interval.bounds for point in estimates], 0.8)
    bars([point.plain.bounds for point in estimates], 2)
    bars([point.bounds for point in estimates], 6, alpha=0.3)
    x, y = (places, means) if upright else (means, places)
    return axes.plot(x, y, form, color=colour, markersize=3.5, linewidth=1)[0]


def _by_group(
    groups: Sequence[Group], measure: str, look: Look
) -> tuple[Picture, Keys, list[Estimate]]:
    names, height = drawing.rows_of_groups(groups, look)
    figure = Picture((look.width, max(height, 1.6)))
    axes = figure.subplots()
    estimates = [
        estimate([(group, series) for series in group.every_run], measure) for group in groups
    ]
    places = range(len(groups))
    _draw(axes, places, estimates, "o", BLUE, upright=False)
    axes.set(yticks=places, yticklabels=names, ylim=(len(groups) - 0.5, -0.5))
    return figure, [], estimates


def lines_of(groups: Sequence[Group], key: str) -> dict[str, dict[str, Runs]]:
    """The runs, by the group's name without the key, and then by the key's value."""
    lines: dict[str, dict[str, Runs]] = defaultdict(lambda: defaultdict(list))
    for group in groups:
        for series in group.every_run:
            value = series.labels[key]
            name = true_name(group).replace(f", {key}={value}", "")
            lines["" if group.name == value else name][value].append((group, series))
    return lines


def _against(
    groups: Sequence[Group], key: str, measure: str, look: Look
) -> tuple[Picture, Keys, list[Estimate]]:
    lines = lines_of(groups, key)
    values = list(dict.fromkeys(value for points in lines.values() for value in points))
    figure = Picture((look.width, min(0.45 * look.width + 1.0, 3.6)))
    axes = figure.subplots()
    axes.set_xlabel(PLAIN_AXES.get(key, key))
    if is_numeric := all(map(_is_number, values)):
        places = {value: float(value) for value in values}
        whole = all(place.is_integer() for place in places.values())
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=whole))
    else:
        places = {value: float(position) for position, value in enumerate(values)}
        letters = max(int(look.width * drawing.LETTERS_AN_INCH / (len(values) + 1)), 6)
        axes.set_xticks(range(len(values)), [drawing.short(value, letters) for value in values])
        axes.set_xlim(-0.5, len(values) - 0.5)
    gap = min(np.diff(sorted(set(places.values()))), default=1)
    shifts = (np.arange(len(lines)) - (len(lines) - 1) / 2) * min(0.06, 0.4 / len(lines)) * gap
    looks = zip(itertools.cycle(PALETTE), itertools.cycle(MARKERS))
    keys: Keys = []
    every_estimate = []
    for (name, points), shift, (colour, marker) in zip(lines.items(), shifts, looks, strict=False):
        ordered = sorted(points, key=places.__getitem__)
        estimates = [estimate(points[value], measure) for value in ordered]
        x = [places[value] + shift for value in ordered]
        form = marker + ("-" if is_numeric else "")
        keys.append((name, _draw(axes, x, estimates, form, colour, upright=True)))
        every_estimate += estimates
    says_something = len(keys) > 1 or "stand-in" in keys[0][0]
    return figure, keys if says_something else [], every_estimate


def _is_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False
