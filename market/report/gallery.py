"""The kinds of figure, by name."""

from collections.abc import Callable, Sequence

from market.analysis.groups.grouping import Group, undecided_note
from market.analysis.measures.series import far_share
from market.errors import InputError, suggest
from market.report import paths, summaries
from market.report.drawing import MOST_PANELS, Captioned, Look, style
from market.report.outcome import outcome
from market.text import counted

KINDS: dict[str, Callable[[Sequence[Group], Look], Captioned]] = {
    "prices": paths.prices,
    "typical": paths.typical,
    "outcome": outcome,
    "fan": paths.fan,
    "categories": summaries.categories,
    "errors": summaries.errors,
    "shares": summaries.shares,
}
OF_EVERY_RUN = ("prices", "outcome", "categories")
"""The other kinds need whole runs."""
REPORT = Look(width=9.0)


def draw(kind: str | None, groups: Sequence[Group], look: Look | None = None) -> Captioned:
    """Without a kind it draws prices, or the outcome if `look` speaks of one."""
    look = look or Look()
    is_of_an_outcome = look != Look(look.width)
    kind = (kind or ("outcome" if is_of_an_outcome else "prices")).lower()
    if kind not in KINDS:
        raise InputError(f"There is no figure '{kind}'. {suggest(kind, KINDS)}")
    if kind != "outcome" and is_of_an_outcome:
        raise InputError("--measure, --against and --human are for --kind outcome. Leave them out.")
    shows_unfinished = kind in OF_EVERY_RUN
    shown = _with_prices(groups, shows_unfinished)
    if not shown:
        raise InputError("No run is finished. To draw them anyway, add --include-unfinished.")
    with style():
        return _finished(KINDS[kind](shown, look), groups, shows_unfinished)


def paper_figures(groups: Sequence[Group]) -> dict[str, Captioned]:
    """The counterparts of the paper's figures that these runs allow, by the name of their file."""
    begun = _with_prices(groups, with_unfinished=True)
    whole = _with_prices(groups, with_unfinished=False)
    with_forecasts = [group for group in whole if group.values("common_error")]
    bubbled = [group for group in with_forecasts if group.summary["bubble"]]
    forks = [group for group in whole if group.runs[0].since > 1]
    drawn = {}

    def add(name: str, made: Captioned, shown: Sequence[Group], most: int | None = None) -> None:
        _, number, *kind = name.split("-")
        after = f"After the paper's Figure {number}. " if number.isdecimal() else ""
        cut = f" The first {most} groups are drawn." if most and len(shown) > most else ""
        made = made._replace(caption=after + made.caption + cut)
        drawn[name] = _finished(made, shown[:most], "-".join(kind) in OF_EVERY_RUN)

    with style():
        if begun:
            every = paths.prices(begun[:MOST_PANELS], REPORT, with_theory=True)
            add("figure-1-prices", every, begun, MOST_PANELS)
        if any(group.values("bubble") for group in begun):
            add("figure-2-categories", summaries.categories(begun, REPORT), begun)
        if shown := bubbled or with_forecasts:
            typical = paths.typical(shown[:MOST_PANELS], REPORT, of_bubbles=True)
            add("figure-3-typical-runs", typical, shown, MOST_PANELS)
            add("figure-6-errors", summaries.errors(whole, REPORT), whole)
        if forks and all(len({run.parents_prices for run in each.runs}) == 1 for each in forks):
            add("figure-fan", paths.fan(forks[:MOST_PANELS], REPORT), forks, MOST_PANELS)
    return drawn


def _with_prices(groups: Sequence[Group], with_unfinished: bool) -> list[Group]:
    return [
        group
        for group in groups
        if any(run.path.prices.size for run in (group.every_run if with_unfinished else group.runs))
    ]


def _finished(made: Captioned, groups: Sequence[Group], shows_unfinished: bool) -> Captioned:
    """Completes the caption with what the figure cannot show."""
    caption = made.caption
    unfinished = sum(len(group.left_out) for group in groups)
    if unfinished and not shows_unfinished:
        caption += f" It leaves out {counted(unfinished, 'unfinished run')}."
    if undecided := undecided_note(groups, made.measures):
        caption += f" {undecided}"
    if (far := far_share(series for group in groups for series in group.runs)) is not None:
        caption += (
            f" Stand-ins played here, and made {far:.0%} of their forecasts far from anything "
            "that they had seen."
        )
    made.figure.caption = caption
    return Captioned(made.figure, caption)
