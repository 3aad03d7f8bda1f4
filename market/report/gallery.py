"""Draws a figure by the name of its kind, or the set of figures that the report shows."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from market.analysis.groups.fill_ins import fill_in_note
from market.analysis.groups.group import Group
from market.analysis.groups.slices import varying_swept_labels
from market.analysis.groups.trading_cautions import games_caution
from market.analysis.measures.by_game import GAME_MEASURES
from market.analysis.measures.series import far_share
from market.analysis.tables.tipping import is_scale
from market.economy import GameName
from market.errors import InputError, suggest
from market.report import price_figures, summary_figures
from market.report.axis_labels import rename_axes
from market.report.drawing import MAX_GROUP_PANELS, CaptionedFigure, FigureOptions, style
from market.report.games_figure import games_figure
from market.report.outcome import outcome_figure
from market.report.phase import phase_figure
from market.report.trading import figures as trading_figures
from market.report.trading.quotes import quote_note
from market.text import counted, some_of

KINDS: dict[str, Callable[[Sequence[Group], FigureOptions], CaptionedFigure]] = {
    "prices": price_figures.prices_figure,
    "typical": price_figures.typical_figure,
    "outcome": outcome_figure,
    "fan": price_figures.fan_figure,
    "categories": summary_figures.categories_figure,
    "errors": summary_figures.errors_figure,
    "shares": summary_figures.shares_figure,
}
TRADING_KINDS = {
    "volume": trading_figures.volume_figure,
    "wealth": trading_figures.wealth_figure,
    "curves": trading_figures.curves_figure,
}
# Two figures are apart, as they need runs that differ: in two settings, or in their game.
ALL_KINDS = KINDS | TRADING_KINDS | {"phase": phase_figure, "games": games_figure}
# The kinds that are for one game only, each with that game and the reason.
ONE_GAME_KINDS: dict[str, tuple[GameName, str]] = {
    "categories": ("forecasting", "it shows the paper's kinds of bubble"),
    "shares": ("forecasting", "it fits rules to forecasts that set the price"),
    **dict.fromkeys(TRADING_KINDS, ("trading", "forecasters hold no shares and send no orders")),
}
# The other kinds show only finished runs.
KINDS_WITH_UNFINISHED_RUNS = ("prices", "outcome", "categories", "phase", "games", *TRADING_KINDS)
# These also show groups that stopped before their first price, whose outcome is undecided.
KINDS_ALONG_A_SWEEP = ("outcome", "phase")
# These invite a comparison of the games, so their captions say how those differ.
KINDS_OF_MEANS = ("outcome", "phase", "games")
# These rest on prices, so their captions count the quotes.
KINDS_OF_PRICES = ("prices", "typical", "fan", *KINDS_OF_MEANS)
REPORT_OPTIONS = FigureOptions(width=9.0)


def draw(
    kind: str | None, groups: Sequence[Group], options: FigureOptions | None = None
) -> CaptionedFigure:
    """Draw one of `ALL_KINDS`. The default is `prices`, unless the options call for another."""
    options = options or FigureOptions()
    kind = (kind or _default_kind(options)).lower()
    if kind not in ALL_KINDS:
        raise InputError(f"There is no figure '{kind}'. {suggest(kind, ALL_KINDS)}")
    if kind == "phase" and options.human:
        raise InputError("--human is for --kind outcome. Leave it out.")
    if kind not in KINDS_ALONG_A_SWEEP and options.has_outcome_options:
        raise InputError(
            "--measure, --against and --human are for --kind outcome, and the first two for "
            "--kind phase. Leave them out."
        )
    if kind != "curves" and options.period is not None:
        raise InputError("--period is for --kind curves. Leave it out.")

    groups, left_out_note = _groups_for(kind, groups)
    drawable = _groups_with_prices(groups, with_unfinished=kind in KINDS_WITH_UNFINISHED_RUNS)
    if not drawable:
        raise InputError("No run is finished. To draw them anyway, add --include-unfinished.")
    if kind in KINDS_ALONG_A_SWEEP:
        drawable = list(groups)
    with style():
        drawn = ALL_KINDS[kind](drawable, options)
        rename_axes(drawn.figure, options.x_label, options.y_label)
        drawn = drawn._replace(caption=drawn.caption + left_out_note)
        return _with_caveats(drawn, kind, groups)


def _groups_for(kind: str, groups: Sequence[Group]) -> tuple[Sequence[Group], str]:
    """Return the groups that a kind is for, and the caption's words on any others."""
    if kind not in ONE_GAME_KINDS:
        return groups, ""
    game, reason = ONE_GAME_KINDS[kind]
    own_groups = _playing(game, groups)
    if not own_groups:
        choices = [name for name in ALL_KINDS if ONE_GAME_KINDS.get(name, ("",))[0] != game]
        raise InputError(
            f"The figure '{kind}' is for the {game} game only: {reason}. For these runs, --kind "
            f"can be {', '.join(name for name in choices if name != 'games')}."
        )
    others = [group.name for group in groups if group.game != game]
    note = f" It is for the {game} game only, so it lacks {some_of(others)}." if others else ""
    return own_groups, note


def _playing(game: GameName, groups: Sequence[Group]) -> list[Group]:
    return [group for group in groups if group.game == game]


def _default_kind(options: FigureOptions) -> str:
    if options.period is not None:
        return "curves"
    if options.against and "," in options.against:
        return "phase"
    return "outcome" if options.has_outcome_options else "prices"


@style()
def report_figures(groups: Sequence[Group]) -> dict[str, CaptionedFigure]:
    """Draw the figures that the runs allow, and return them by file name."""
    figures = _forecasting_figures(_playing("forecasting", groups))
    figures |= _trading_figures(_playing("trading", groups))
    if len({group.game for group in groups}) > 1:
        figure = games_figure(groups, REPORT_OPTIONS)
        figures["figure-0-games"] = _with_caveats(figure, "games", groups)

    finished = _groups_with_prices(groups, with_unfinished=False)
    forks = [group for group in finished if group.runs[0].since > 1]
    if forks and all(_has_one_parent(group) for group in forks):
        shown = forks[:MAX_GROUP_PANELS]
        figure = price_figures.fan_figure(shown, REPORT_OPTIONS)
        figures["figure-fan"] = _for_report(figure, "fan", None, shown, len(forks))
    return figures | _sweep_figure(groups)


def _forecasting_figures(groups: Sequence[Group]) -> dict[str, CaptionedFigure]:
    """Draw those of the paper's figures that the runs allow."""
    begun = _groups_with_prices(groups, with_unfinished=True)
    finished = _groups_with_prices(groups, with_unfinished=False)
    figures = {}

    if begun:
        shown = begun[:MAX_GROUP_PANELS]
        figure = price_figures.prices_figure(shown, REPORT_OPTIONS, with_theory=True)
        figures["figure-1-prices"] = _for_report(figure, "prices", 1, shown, len(begun))

    if any(group.values("bubble") for group in begun):
        figure = summary_figures.categories_figure(begun, REPORT_OPTIONS)
        figures["figure-2-categories"] = _for_report(figure, "categories", 2, begun, len(begun))

    with_forecasts = [group for group in finished if group.values("common_error")]
    if with_forecasts:
        with_bubbles = [group for group in with_forecasts if group.summary["bubble"]]
        wanted = with_bubbles or with_forecasts
        shown = wanted[:MAX_GROUP_PANELS]
        figure = price_figures.typical_figure(shown, REPORT_OPTIONS, prefer_bubbles=True)
        figures["figure-3-typical-runs"] = _for_report(figure, "typical", 3, shown, len(wanted))

        figure = summary_figures.errors_figure(finished, REPORT_OPTIONS)
        figures["figure-6-errors"] = _for_report(figure, "errors", 6, finished, len(finished))

    return figures


def _trading_figures(groups: Sequence[Group]) -> dict[str, CaptionedFigure]:
    begun = _groups_with_prices(groups, with_unfinished=True)
    shown = begun[:MAX_GROUP_PANELS]
    figures = {}
    if shown:
        # The numbers keep the figures in this order when their names are sorted.
        for number, kind in enumerate(("prices", *TRADING_KINDS), 1):
            figure = ALL_KINDS[kind](shown, REPORT_OPTIONS)
            name = f"figure-trading-{number}-{kind}"
            figures[name] = _for_report(figure, kind, None, shown, len(begun))
    return figures


def _sweep_figure(groups: Sequence[Group]) -> dict[str, CaptionedFigure]:
    """Draw the outcome along a study's one swept number, or the phase figure over its two."""
    # The games have a figure of their own, and here each gets its own line or panel.
    labels = [label for label in varying_swept_labels(groups) if label != "game"]
    if len(labels) == 2:
        kind = "phase"
    elif len(labels) == 1 and is_scale(groups, labels[0]):
        kind = "outcome"
    else:
        return {}
    # The report does without it if some runs are not of the sweep, or have no measure yet.
    with suppress(InputError):
        figure = ALL_KINDS[kind](groups, replace(REPORT_OPTIONS, against=",".join(labels)))
        return {f"figure-{kind}": _with_caveats(figure, kind, groups)}
    return {}


def _groups_with_prices(groups: Sequence[Group], with_unfinished: bool) -> list[Group]:
    chosen = []
    for group in groups:
        runs = group.every_run if with_unfinished else group.runs
        if any(series.path.prices.size for series in runs):
            chosen.append(group)
    return chosen


def _has_one_parent(group: Group) -> bool:
    return len({series.parent_prices for series in group.runs}) == 1


def _for_report(
    figure: CaptionedFigure,
    kind: str,
    number_in_paper: int | None,
    shown: Sequence[Group],
    group_count: int,
) -> CaptionedFigure:
    """Return the figure with the report's caption. `shown` are the first of so many groups."""
    caption = figure.caption
    if number_in_paper:
        caption = f"After the paper's Figure {number_in_paper}. {caption}"
    if len(shown) < group_count:
        caption += f" The first {len(shown)} groups are drawn."
    return _with_caveats(figure._replace(caption=caption), kind, shown)


def _with_caveats(figure: CaptionedFigure, kind: str, groups: Sequence[Group]) -> CaptionedFigure:
    """Return the figure with a caption that also says what the picture cannot show."""
    caption = figure.caption
    unfinished_count = sum(len(group.left_out) for group in groups)
    if unfinished_count and kind not in KINDS_WITH_UNFINISHED_RUNS:
        caption += f" It leaves out {counted(unfinished_count, 'unfinished run')}."

    for group in groups:
        measures = figure.measures
        if measures is None:
            measures = GAME_MEASURES[group.game].headlines[:1]
        undecided = group.undecided_in_words(measures)
        if undecided:
            caption += f" {undecided}"

    runs = []
    for group in groups:
        runs += group.runs
    extrapolated_share = far_share(runs)
    if extrapolated_share is not None:
        caption += (
            f" Stand-ins played here, and made {extrapolated_share:.0%} of their forecasts far "
            "from anything that they had seen."
        )
    if kind in KINDS_WITH_UNFINISHED_RUNS:
        for group in groups:
            runs += group.left_out
    fill_ins = fill_in_note(runs)
    if fill_ins:
        caption += f" {fill_ins}"
    differences = games_caution(runs)
    if differences and kind in KINDS_OF_MEANS:
        caption += f" {differences}"
    quotes = quote_note(runs)
    if quotes and kind in KINDS_OF_PRICES:
        caption += f" {quotes}"
    figure.figure.caption = caption
    return CaptionedFigure(figure.figure, caption)
