"""Tests whether the direction that a justification states agrees with its number."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from market.analysis.formats.table import Table
from market.analysis.inference.clustered import Clusters, Values
from market.analysis.measures.procedures import Procedure
from market.analysis.measures.rows import Row
from market.analysis.measures.unknowns import UNBOUNDED, Bounds
from market.probes.reasons.answers import ModelAnswers, Reasoned
from market.probes.reasons.direction import Direction

DIRECTIONS: tuple[str, ...] = get_args(Direction)
UNDECIDED = "undecided"
FLAT_PERCENT = 1
"""A forecast agrees with "flat" if it is within this percentage of the latest price."""

COLUMNS = (
    "model",
    "answers",
    UNDECIDED,
    "agree",
    "low",
    "high",
    "chance",
    "excess",
    "excess_low",
    "excess_high",
)
DETAILS = ("runs", *DIRECTIONS, "missing", "left_out", "method")
LEGEND = (
    "`undecided` justifications state no single direction. Of the others, `agree` is the share "
    "whose forecast lies that way from the latest price, or for flat within "
    f"{FLAT_PERCENT}% of it. `chance` is that share if the justifications were shuffled, and "
    "`excess` is the difference."
)

Stated = Mapping[str, str | None]
"""Maps a justification to one of `DIRECTIONS`, to `UNDECIDED`, or to `None` if a judge failed."""


def bears_out(answer: Reasoned, direction: str) -> bool:
    """Return whether an answer's forecast lies in this direction from the latest price."""
    change = answer.forecast - answer.price
    if direction == "flat":
        return abs(change) <= answer.price * FLAT_PERCENT / 100
    return change > 0 if direction == "up" else change < 0


def table(
    samples: Sequence[tuple[ModelAnswers, list[Reasoned]]], stated: Stated, source: str
) -> Table:
    """Return a table with a row for each model's answers. `source` says who read the directions."""
    rows = []
    procedures = []
    note = f"Directions are {source}."
    for model, answers in samples:
        row, procedure = _row(model, answers, stated)
        rows.append(row)
        if procedure:
            procedures.append(procedure)
        if row["missing"]:
            note += f" The judge gave no label for {row['missing']:,} of {model.name}'s answers."
        if row["left_out"]:
            note += (
                f" {row['left_out']:,} of {model.name}'s forecasts are left out, since they had "
                "no justification, or were capped, clipped or repeated."
            )
    title = "Does the stated direction agree with the number?"
    return Table(title, COLUMNS, rows, note, DETAILS, LEGEND, tuple(procedures))


def measures(said: Values, borne_out: Values, clusters: Clusters) -> Row:
    """Return the agreement, its level by chance, and their difference, with intervals.

    Both arrays have a row for each answer and a column for each direction. `said` has a 1 for the
    direction that the words state, and `borne_out` for each that the number agrees with.
    """
    agrees = (said * borne_out).sum(axis=1)
    excess_of = partial(_excess, said, borne_out)
    excess = excess_of(np.full(len(said), True))
    low, high = clusters.jackknife_interval(excess_of)
    excess_bounds = Bounds(low, high)
    if excess_bounds != UNBOUNDED:
        excess_bounds = Bounds(max(low, -1.0), min(high, 1.0))
    return {
        "agree": float(agrees.mean()),
        **clusters.share_interval(agrees).as_columns(),
        "chance": float(agrees.mean()) - excess,
        "excess": excess,
        **excess_bounds.as_columns("excess_"),
    }


def _excess(said: Values, borne_out: Values, kept: NDArray[np.bool_]) -> float:
    """Return agreement minus the agreement of every justification with every number."""
    said, borne_out = said[kept], borne_out[kept]
    agreement = (said * borne_out).sum(axis=1).mean()
    chance = said.mean(axis=0) @ borne_out.mean(axis=0)
    return float(agreement - chance)


def _row(
    model: ModelAnswers, answers: list[Reasoned], stated: Stated
) -> tuple[Row, Procedure | None]:
    label_counts = Counter(stated[answer.justification] for answer in answers)
    decided = [answer for answer in answers if stated[answer.justification] in DIRECTIONS]
    clusters = model.clusters(decided)

    row: Row = dict.fromkeys(COLUMNS + DETAILS)
    row["model"] = model.name
    row["answers"] = len(answers)
    for label in (UNDECIDED, *DIRECTIONS):
        row[label] = label_counts[label]
    row["missing"] = label_counts[None]
    row["runs"] = model.run_count(answers)
    row["left_out"] = model.left_out
    row["method"] = clusters.procedure.label if clusters.procedure else "none"

    if decided:
        said = []
        borne_out = []
        for answer in decided:
            said.append([stated[answer.justification] == direction for direction in DIRECTIONS])
            borne_out.append([bears_out(answer, direction) for direction in DIRECTIONS])
        row |= measures(np.array(said, float), np.array(borne_out, float), clusters)
    return row, clusters.procedure
