"""Figures of prices over the periods."""

import itertools
from collections import Counter
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from market.analysis.groups.grouping import Group
from market.analysis.measures.series import Series
from market.analysis.measures.unknowns import Undecided, Verdict
from market.analysis.story.moments import telling_name
from market.analysis.tables.arrange import true_name
from market.analysis.tables.by_name import RATIONAL_CONSTANTS
from market.data.importing import authors
from market.economy import with_rational_bubbles
from market.errors import InputError
from market.record.spans import Span, names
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
    line,
    plot,
)
from market.text import some_of

MOST_PATHS = 100
ODD_COLOURS = (RED, GREEN, PURPLE, ORANGE, BLUE, GREY)
BANDS = (("Middle 90% of runs", 5, 0.25), ("Middle half", 25, 0.5))


def prices(groups: Sequence[Group], look: Look, *, with_theory: bool = False) -> Captioned:
    """`with_theory` adds a panel of rational bubbles, where the economy has them."""
    first = groups[0].every_run[0]
    settings = first.settings
    asset = None
    if with_theory and first.fundamental_known:
        asset = with_rational_bubbles(settings.base_economy)
    titles = [*map(true_name, groups), *(["Rational expectations"] if asset else [])]
    figure, panels = drawing.panels(titles, look)
    kinds = {}
    for axes, group in zip(panels, groups, strict=False):
        alpha = max(0.3, len(group.every_run) ** -0.3)
        for series in group.every_run[:MOST_PATHS]:
            kind, colour = _kind_of_run(group.measures_of(series)["bubble"])
            kinds[kind] = colour
            plot(axes, series.prices, colour, 0.8, alpha=alpha)
        longest = max(group.every_run, key=lambda series: series.prices.size)
        drawing.mark_fundamental(axes, longest.fundamentals)
    if asset:
        for c, colour in zip(RATIONAL_CONSTANTS, (GREEN, PURPLE, GREY), strict=True):
            path = asset.rational_path(c, settings.periods, settings.cap)
            plot(panels[-1], np.array(path), colour, label=f"c = {c}")
        drawing.mark_fundamental(panels[-1], [asset.fundamental] * settings.periods)
        panels[-1].legend()
    keys = {kind: line(kinds[kind]) for kind in sorted(kinds)} | drawing.fundamental_key(groups)
    drawing.legend(figure, list(keys.items()))
    caption = "Price paths. Each panel has its own scale."
    if any(len(group.every_run) > MOST_PATHS for group in groups):
        caption += f" The first {MOST_PATHS} runs of a group are drawn."
    return Captioned(figure, caption)


def _kind_of_run(bubble: Verdict | None) -> tuple[str, str]:
    """A run's entry in the legend, and its colour."""
    if bubble is None:
        return "Run", BLUE
    if isinstance(bubble, Undecided):
        return "Undecided", GREY
    return ("Bubble", RED) if bubble else ("No bubble", BLUE)


def typical(groups: Sequence[Group], look: Look, *, of_bubbles: bool = False) -> Captioned:
    """With `of_bubbles`, a group that had any shows one of those."""
    figure, panels = drawing.panels(list(map(true_name, groups)), look)
    colours: dict[str, str] = {}
    shown = []
    for axes, group in zip(panels, groups, strict=True):
        pairs = zip(group.runs, group.run_rows, strict=True)
        bubbles = [series for series, row in pairs if row["bubble"] and of_bubbles]
        shown.append(series := drawing.median_run(bubbles or group.runs))
        _draw_forecasts(axes, series, colours)
        plot(axes, series.prices, "black", 1.2)
        drawing.mark_fundamental(axes, series.fundamentals)
    keys = {"Price": line("black")}
    if any(series.has_forecasts for series in shown):
        keys["Other seats' forecasts" if colours else "Each seat's forecasts"] = line(SKY, 0.8)
    keys |= drawing.fundamental_key(groups)
    odd = [(f"Forecasts of {name}", line(colour)) for name, colour in colours.items()]
    drawing.legend(figure, [*keys.items(), *odd])
    among = "runs with a bubble, if it had any," if of_bubbles else "runs,"
    caption = (
        f"A typical run of each group: of its {among} the one whose mean price is the median (the "
        f"higher of two). Shown: {some_of([series.run for series in shown], 8)}."
    )
    return Captioned(figure, caption)


def odd_seats(series: Series) -> dict[Span, str]:
    """Those whose occupant is not the run's commonest, with their names."""
    if frontier := authors.odd_first_seat(series.labels):
        return {series.spans[0]: frontier}
    named = dict(zip(series.spans, map(telling_name, names(series.spans)), strict=True))
    counts = Counter(named.values()).most_common()
    is_tied = len(counts) > 1 and counts[0][1] == counts[1][1]
    return {
        span: name for span, name in named.items() if name and (is_tied or name != counts[0][0])
    }


def _draw_forecasts(axes: Axes, series: Series, colours: dict[str, str]) -> None:
    """`colours` keeps an occupant's colour across the panels, while they last."""
    odd = odd_seats(series)
    for span in series.spans:
        name = odd.get(span)
        if name and name not in colours and len(colours) < len(ODD_COLOURS):
            colours[name] = ODD_COLOURS[len(colours)]
        own = np.full(series.prices.size, np.nan)
        made = span.scored(own.size)
        own[made] = series.forecasts[made, span.seat - 1]
        if name in colours:
            plot(axes, own, colours[name], 1.0, zorder=3)
        else:
            plot(axes, own, SKY, 0.6, alpha=0.8)


def fan(groups: Sequence[Group], look: Look) -> Captioned:
    """In a study of forks, each period of forking gets a column if there is room."""
    forks = list(dict.fromkeys(group.runs[0].since for group in groups))
    is_grid = [group.runs[0].since for group in groups] == forks * (len(groups) // len(forks))
    columns = len(forks) if is_grid and 1 < len(forks) <= look.width / 1.3 else 0
    titles = [
        true_name(group).replace(f", at={(at := group.runs[0].since)}", f"\nfrom period {at}")
        for group in groups
    ]
    figure, panels = drawing.panels(titles, look, columns=columns, sharey=True)
    for axes, group in zip(panels, groups, strict=True):
        _draw_fan(axes, group)
    keys = {"Median": line(BLUE)}
    keys |= {name: Patch(color=SKY, alpha=alpha, linewidth=0) for name, _, alpha in BANDS[::-1]}
    if any(group.runs[0].parents_prices for group in groups):
        keys["The run that was forked"] = line("black", 0.9)
    drawing.legend(figure, list((keys | drawing.fundamental_key(groups)).items()))
    counts = " or ".join(map(str, sorted({len(group.runs) for group in groups})))
    caption = f"The spread of the price in each period, over a group's {counts} distinct runs."
    if forks != [1]:
        caption += " The upright line marks the last period before the fork."
    return Captioned(figure, caption)


def _draw_fan(axes: Axes, group: Group) -> None:
    first = group.runs[0]
    parents = {series.parents_prices for series in group.runs}
    if len(parents) > 1 and first.since > 1:
        raise InputError(f"{group.name} pools forks of different runs. Add --by group,parent.")
    columns = itertools.zip_longest(*(series.prices for series in group.runs), fillvalue=np.nan)
    paths = np.array(list(columns))
    periods = np.arange(1, len(paths) + 1)
    for _, tail, alpha in BANDS:
        low, high = np.nanpercentile(paths, [tail, 100 - tail], axis=1)
        axes.fill_between(periods, low, high, color=SKY, alpha=alpha, linewidth=0)
    plot(axes, np.nanmedian(paths, axis=1), BLUE, 1.3)
    if len(parents) == 1 and first.parents_prices:
        plot(axes, np.array(first.parents_prices), "black", 0.9)
    if first.since > 1:
        axes.axvline(first.since - 1, color=GREY, linewidth=0.6)
    drawing.mark_fundamental(axes, first.fundamentals)
