"""The table of how much a group's runs differ from each other."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from market.analysis.formats.display import HEADINGS
from market.analysis.formats.table import Table, join_sentences
from market.analysis.groups.group import Group, undecided_note
from market.analysis.inference.intervals import NO_INTERVAL, Interval, modes_of
from market.analysis.inference.variety import (
    MIN_RUNS_FOR_SPREAD_INTERVAL,
    chance_of_differing,
    entropy,
    entropy_bounds,
    entropy_interval,
    spread_interval,
)
from market.analysis.measures.bubbles import CATEGORIES
from market.analysis.measures.by_game import GAME_MEASURES
from market.analysis.measures.rows import Row
from market.analysis.measures.unknowns import Undecided

COLUMNS = (
    *("group", "runs", "commonest", "unlike"),
    *("entropy", "entropy_low", "entropy_high", "rd_sd", "rd_sd_low", "rd_sd_high"),
)
LEGEND = (
    "Entropy is that of the runs' categories in B.7, in bits: 0 if all are in one, and "
    f"{entropy([1] * len(CATEGORIES)):.2f} if they spread evenly over the {len(CATEGORIES)}. With "
    "few runs it is too low, so compare groups of different sizes by unlike, the chance that two "
    "runs are in different categories. RD_sd is the standard deviation of RD between runs. Its "
    f"interval needs {MIN_RUNS_FOR_SPREAD_INTERVAL} runs, and none undecided."
)


def variety(groups: Sequence[Group]) -> Table:
    """Return the entropy of each group's categories, and the spread of its RD between runs."""
    rows = []
    procedures = []
    for group in groups:
        row: Row = {"group": group.name, "runs": len(group.runs)} | variety_of(group)
        least, most = row.get("entropy_range") or (row["entropy"], row["entropy"])
        row |= {"entropy_least": least, "entropy_most": most}
        for name, interval in _intervals(group).items():
            row |= interval.bounds.as_columns(f"{name}_")
            if interval.procedure:
                procedures.append(interval.procedure)
        rows.append(row)

    columns: tuple[str, ...] = COLUMNS
    sentences = [undecided_note(groups)]
    if any(row["undecided"] for row in rows):
        columns = (*COLUMNS, "undecided")
        sentences.append("The entropy's interval holds however the undecided runs turn out.")
    if not all(group.every_run[0].settings.base_economy.can_bubble for group in groups):
        sentences.append("An economy without bubbles has no categories.")
    if any(_lacks_categories(group) for group in groups):
        sentences.append("The categories are the paper's, and a trading run has none.")
    note = join_sentences(sentences)
    details = ("undecided", "entropy_least", "entropy_most")
    table = Table("Variety between runs", columns, rows, note, details, LEGEND, (*procedures,))
    return table.with_details(group.swept_values for group in groups)


def variety_of(group: Group) -> Row:
    """Return the measures of variety, over the runs that decide them. Each needs two such runs."""
    counts, undecided = _category_counts(group)
    row: Row = dict.fromkeys(("commonest", "unlike", "entropy", "rd_sd"))
    row["undecided"] = undecided
    if sum(counts):
        commonest = [name for name, n in zip(CATEGORIES, counts, strict=True) if n == max(counts)]
        row["commonest"] = HEADINGS[commonest[0]] if len(commonest) == 1 else "tied"
    if sum(counts) >= 2:
        row["unlike"] = chance_of_differing(counts)
        row["entropy"] = entropy(counts)
    if sum(counts) and undecided:
        row["entropy_range"] = entropy_bounds(counts, undecided)

    rd_values = group.values("rd")
    if len(rd_values) >= 2:
        row["rd_sd"] = float(np.std(rd_values, ddof=1))
    return row


def _intervals(group: Group) -> dict[str, Interval]:
    counts, undecided = _category_counts(group)
    intervals = dict.fromkeys(("entropy", "rd_sd"), NO_INTERVAL)
    if sum(counts):
        intervals["entropy"] = entropy_interval(counts, undecided)
    rd = group.readings("rd")
    if not rd.undecided:
        intervals["rd_sd"] = spread_interval(rd.values, modes_of("rd", group.every_run))
    return intervals


def _lacks_categories(group: Group) -> bool:
    return "category" in GAME_MEASURES[group.game].not_applicable


def _category_counts(group: Group) -> tuple[list[int], int]:
    """Return the number of runs in each of `CATEGORIES`, and of those that leave it undecided."""
    categories = [group.measures_of(series)["category"] for series in group.every_run]
    counts = Counter(category for category in categories if isinstance(category, str))
    undecided = sum(isinstance(category, Undecided) for category in categories)
    return [counts[name] for name in CATEGORIES], undecided
