"""Every table that `--table` can name. The two that hold the paper's own figures are made here."""

from collections.abc import Callable, Sequence

import numpy as np

from market.analysis.formats.table import Table, join_sentences
from market.analysis.groups.group import Group, runs_of, undecided_note
from market.analysis.measures import published
from market.analysis.measures.bias import BiasTest
from market.analysis.measures.by_game import leading_measures
from market.analysis.measures.rows import TABLE_2, measure_path
from market.analysis.measures.rule_fit import WINDOW
from market.analysis.tables import bubble_definitions, means, seats, switching, uncertainty
from market.analysis.tables.distance import distance
from market.analysis.tables.effects import effects
from market.analysis.tables.far import with_far
from market.analysis.tables.fill_ins import with_fill_ins
from market.analysis.tables.tipping import tipping
from market.analysis.tables.trading import by_name as trading
from market.analysis.tables.variance import variance
from market.analysis.tables.variety import variety
from market.errors import InputError, suggest
from market.games.forecasting.economy import PAPER_ECONOMY
from market.text import counted

# The values of c in the rational paths p(t) = f + c (1 + r)^t of the paper's Table 2.
RATIONAL_CONSTANTS = (400, 575, 0)


def nearest(groups: Sequence[Group]) -> Table:
    """Return the rows of the paper's Table 2 that are nearest to each group."""
    rows = []
    run_lengths = set()
    for group in groups:
        if not group.runs or not group.is_papers_kind:
            continue
        fundamental = group.runs[0].settings.base_economy.fundamental
        for row in published.nearest(group.summary, fundamental):
            rows.append(row | {"group": group.name, "published": row["name"]})
        run_lengths |= {series.path.prices.size for series in group.runs}

    legend = (
        "Published figures from the paper's Table 2, not measured here. The human row is Hommes "
        "et al. (2008). Distance goes by the four measures shown. It ignores a bubble's shape "
        "(T_peak, HALF, SPEC) and BIAS, so a speculative bubble can be nearest to a rational one."
    )
    if run_lengths - {published.PAPER_PERIODS}:
        lengths = " or ".join(str(length) for length in sorted(run_lengths))
        legend += (
            f" The published runs have {published.PAPER_PERIODS} periods, and these have {lengths}."
        )
    columns = ("group", "published", "distance", *published.DISTANCE_MEASURES)
    return Table("Nearest published rows", columns, rows, undecided_note(groups), legend=legend)


def rational(groups: Sequence[Group]) -> Table:
    """Return the measures of the rational-expectations paths. They do not depend on `groups`."""
    rows = []
    for c in RATIONAL_CONSTANTS:
        prices = np.array(
            PAPER_ECONOMY.rational_path(c, published.PAPER_PERIODS, published.PAPER_CAP)
        )
        perfect_forecasts = prices[:, None]
        measures = measure_path(
            prices, perfect_forecasts, [PAPER_ECONOMY] * prices.size, BiasTest()
        )
        rows.append({"c": c} | measures)
    note = "Closed forms for the paper's market: 60 + c x 1.05^t up to the cap, then 60."
    return Table("Rational expectations", ("c", *TABLE_2, "std", "gd"), rows, note)


TABLES: dict[str, Callable[[Sequence[Group]], Table]] = {
    "main": means.main,
    "mispricing": means.mispricing,
    "errors": means.errors,
    "categories": means.categories,
    "variety": variety,
    "convergence": means.convergence,
    "intervals": uncertainty.intervals,
    "evidence": uncertainty.evidence,
    "earnings": seats.earnings,
    "models": seats.models,
    "rules": seats.rules,
    "switching": switching.fits,
    "shares": switching.shares,
    "effects": effects,
    "nearest": nearest,
    "distance": distance,
    "rational": rational,
    "definitions": bubble_definitions.definitions,
    "kappa": bubble_definitions.kappa,
    "runs": means.runs,
    "seats": seats.seats,
    "rolling": seats.rolling,
}
# These need runs that differ in a setting. They take that setting's label, and some measures.
SWEEP_TABLES: dict[str, Callable[[Sequence[Group], str | None, Sequence[str]], Table]] = {
    "tipping": tipping,
    "variance": variance,
}
TABLE_NAMES = (*TABLES, *SWEEP_TABLES, *trading.TRADING_TABLES)
# The tables that take nothing from a run that its group leaves out as unfinished.
FINISHED_RUNS_ONLY = (
    "earnings",
    "models",
    "rules",
    "seats",
    "rolling",
    "switching",
    "shares",
    "wealth",
)


def applies_to(name: str, groups: Sequence[Group]) -> bool:
    """Return whether the table called `name` is for the game of any of the groups."""
    return bool(trading.groups_for(name, groups))


def make_table(
    name: str,
    groups: Sequence[Group],
    window: int = WINDOW,
    *,
    against: str | None = None,
    measures: Sequence[str] = (),
    targets: Sequence[Group] = (),
) -> Table:
    """Make the table that is called `name` in `TABLE_NAMES`.

    Only `rolling` uses the `window`, and only `distance` the `targets`. `against` and `measures`
    are for `SWEEP_TABLES`. A table leaves out the groups of a game that it is not for, and raises
    `NotForThisGame` if that is all of them.
    """
    key = name.lower()
    if key not in TABLE_NAMES:
        raise InputError(f"There is no table '{name}'. {suggest(name, TABLE_NAMES)}")
    if targets and key != "distance":
        raise InputError("--target is for --table distance. Add that, or leave it out.")
    if key in SWEEP_TABLES:
        table = SWEEP_TABLES[key](groups, against, [measure.lower() for measure in measures])
        return trading.with_game_notes(table, key, groups, groups)
    if against or measures:
        raise InputError(
            "--against and --measure are for --table tipping and --table variance. To choose "
            "another table's columns, use --columns."
        )
    if key == "rational":
        return rational(groups)  # it is about no run, so it needs no note on runs or stand-ins

    shown = trading.groups_for(key, groups)
    if (groups and not shown) or trading.has_trading(targets):
        raise trading.refusal(key)
    return trading.with_game_notes(_table_of(key, shown, window, targets), key, shown, groups)


def _table_of(key: str, groups: Sequence[Group], window: int, targets: Sequence[Group]) -> Table:
    makers = TABLES | trading.TRADING_TABLES
    if trading.has_trading(groups):
        makers |= trading.TRADING_FORMS
    if key == "rolling":
        table = seats.rolling(groups, window)
    elif key == "distance":
        table = distance(groups, targets)
    else:
        table = makers[key](groups)
    if key in FINISHED_RUNS_ONLY:
        table = table.with_note(_left_out_note(groups))
    table = with_fill_ins(table, groups, finished_only=key in FINISHED_RUNS_ONLY)
    return with_far(table, groups)


def _left_out_note(groups: Sequence[Group]) -> str:
    """Say why a table of seats or of fitted rules lacks some runs."""
    sentences = []
    incomplete_groups = [group for group in groups if group.left_out]
    if incomplete_groups:
        unfinished = sum(len(group.left_out) for group in incomplete_groups)
        sentences.append(f"The table leaves out {counted(unfinished, 'unfinished run')}.")
        sentences.append(
            undecided_note(incomplete_groups, leading_measures(runs_of(groups)).headlines[:1])
        )
    for group in groups:
        if not all(series.fundamental_known for series in group.runs):
            sentences.append("No rule is fitted where the data do not give the fundamental.")
            break
    return join_sentences(sentences)
