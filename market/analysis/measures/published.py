"""The paper's Table 2 as it was printed, and the rows of it that are nearest to a result.

Its human row is from Hommes et al. (2008). None of its figures is measured here.
"""

import csv
from functools import cache
from pathlib import Path

import numpy as np

from market.analysis.measures.prices import Floats
from market.analysis.measures.rows import Row
from market.economy import Economy
from market.games.forecasting.economy import PAPER_ECONOMY

PAPER_FUNDAMENTAL = 60
PAPER_PERIODS = 50
PAPER_CAP = 1000
DISTANCE_MEASURES = ("rd", "rdmax", "iqr", "bubble")
PEOPLE = "Humans"
"""The name of Table 2's row for people."""
RATIONAL_PREFIX = "RE ("
"""How the names of its rows for rational expectations begin."""


def is_papers_economy(economy: Economy) -> bool:
    """Return whether this is the very economy of Table 2, with its interest and its dividend."""
    return economy.is_papers_kind and economy.public_facts == PAPER_ECONOMY.public_facts


def is_model(row: Row) -> bool:
    """Return whether a row of Table 2 is about a language model."""
    return row["name"] != PEOPLE and not row["name"].startswith(RATIONAL_PREFIX)


@cache
def table_2() -> list[Row]:
    """Return the rows of Table 2, with `None` for each blank cell."""
    rows = []
    with Path(__file__).with_name("table2.csv").open(encoding="utf-8") as file:
        for cells in csv.DictReader(file):
            row: Row = {"name": cells.pop("name")}
            for measure, text in cells.items():
                row[measure] = float(text) if text else None
            rows.append(row)
    return rows


def nearest(measures: Row, fundamental: float, count: int = 3) -> list[Row]:
    """Return the `count` published rows most like `measures`, each with its `distance`.

    The distance is Euclidean, after each coordinate has been divided by its standard deviation in
    Table 2. The list is empty if one of `DISTANCE_MEASURES` is null.
    """
    if any(measures[name] is None for name in DISTANCE_MEASURES):
        return []
    rows = table_2()
    offsets = [position(row, PAPER_FUNDAMENTAL) - position(measures, fundamental) for row in rows]
    distances = np.linalg.norm(offsets, axis=1)
    closest = np.argsort(distances, kind="stable")[:count]
    return [rows[index] | {"distance": float(distances[index])} for index in closest]


def people() -> Row:
    """Return Table 2's row for the people of Hommes et al. (2008)."""
    [row] = [row for row in table_2() if row["name"] == PEOPLE]
    return row


def position(measures: Row, fundamental: float) -> Floats:
    """Return the point for some means of `DISTANCE_MEASURES`. Each coordinate rises with one."""
    return _coordinates(measures, fundamental) / _spreads_in_table_2()


@cache
def _spreads_in_table_2() -> Floats:
    spreads: Floats = np.std([_coordinates(row, PAPER_FUNDAMENTAL) for row in table_2()], axis=0)
    return spreads


def _coordinates(row: Row, fundamental: float) -> Floats:
    """Return asinh(10 x) of RD, RDMAX and IQR / f, and then the share of runs with a bubble.

    asinh is linear near zero and logarithmic beyond, so it tells calm markets apart without
    letting the wild ones dominate.
    """
    sizes = np.array([row["rd"], row["rdmax"], row["iqr"] / fundamental])
    return np.append(np.arcsinh(10 * sizes), float(row["bubble"]))
