"""The `games` figure: the mispricing of the same seats in each game."""

from collections.abc import Sequence

from market.analysis.groups.group import Group
from market.analysis.groups.slices import slices_along, values_of
from market.analysis.tables.trading.means import DEVIATIONS_LEGEND, MISPRICING
from market.errors import InputError
from market.report.drawing import (
    GREY,
    PALETTE,
    CaptionedFigure,
    FigureOptions,
    StyledFigure,
    add_legend,
    legend_line,
    row_labels,
)
from market.report.outcome import MARKERS, draw_points, how_to_read, mean_with_intervals

# How far apart the games' markers are, in rows.
MARKER_GAP = 0.3


def games_figure(groups: Sequence[Group], options: FigureOptions) -> CaptionedFigure:
    """Draw RD and RAD, with a row for groups that differ only in game and a marker for each."""
    if len({group.game for group in groups}) < 2:
        raise InputError(
            "The figure 'games' needs runs of both games, and these are all of "
            f"{groups[0].game}. Try --measure rad, which draws one game's mispricing."
        )
    games = values_of(groups, "game")
    rows = slices_along(groups, ["game"])
    names, height = row_labels([row.whole for row in rows], max_width=options.width * 0.3)
    figure = StyledFigure((options.width, max(height + 0.1 * len(rows), 1.6)))

    all_points = []
    panels = figure.subplots(1, len(MISPRICING), sharey=True)
    for axes, measure in zip(panels, MISPRICING, strict=True):
        axes.axvline(0, color=GREY, linewidth=0.6, linestyle=":")
        axes.set_xlabel(measure.upper())
        for index, game in enumerate(games):
            shift = (index - (len(games) - 1) / 2) * MARKER_GAP
            played = [number for number, row in enumerate(rows) if (game,) in row.cells]
            points = [mean_with_intervals(rows[number].cells[game,], measure) for number in played]
            positions = [number + shift for number in played]
            draw_points(axes, positions, points, MARKERS[index], PALETTE[index], is_vertical=False)
            all_points += points
    panels[0].set(yticks=range(len(rows)), yticklabels=names, ylim=(len(rows) - 0.5, -0.5))

    entries = []
    for game, colour, marker in zip(games, PALETTE, MARKERS, strict=False):
        entries.append((game.capitalize(), legend_line(colour, marker=marker, markersize=3.5)))
    add_legend(figure, entries)
    sentences = [
        "Mispricing by game, with 95% intervals over runs.",
        DEVIATIONS_LEGEND,
        how_to_read(all_points),
    ]
    return CaptionedFigure(figure, " ".join(filter(None, sentences)), MISPRICING)
