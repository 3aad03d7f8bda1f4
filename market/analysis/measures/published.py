"""The paper's Table 2, as printed.

Its human row is from Hommes et al. (2008). None of this is measured here.
"""

import csv
from functools import cache
from pathlib import Path

import numpy as np

from market.analysis.measures.rows import Row
from market.analysis.measures.series import Floats

PAPER_FUNDAMENTAL = 60
PAPER_PERIODS = 50
PAPER_CAP = 1000


@cache
def table_2() -> list[Row]:
    with Path(__file__).with_name("table2.csv").open(encoding="utf-8") as file:
        return [
            {
                key: text if key == "name" else float(text) if text else None
                for key, text in row.items()
            }
            for row in csv.DictReader(file)
        ]


def nearest(measures: Row, fundamental: float, count: int = 3) -> list[Row]:
    """The published rows most like `measures`, each with its `distance`.

    There are none if a measure that the distance goes by is null.
    """
    if any(measures[name] is None for name in ("rd", "rdmax", "iqr", "bubble")):
        return []
    places = np.array([_place(row, PAPER_FUNDAMENTAL) for row in table_2()])
    distances = np.linalg.norm(
        (places - _place(measures, fundamental)) / places.std(axis=0), axis=1
    )
    return [
        table_2()[at] | {"distance": float(distances[at])}
        for at in np.argsort(distances, kind="stable")[:count]
    ]


def _place(row: Row, fundamental: float) -> Floats:
    """asinh is linear near zero and logarithmic beyond, which suits calm and wild markets."""
    return np.append(
        np.arcsinh(10 * np.array([row["rd"], row["rdmax"], row["iqr"] / fundamental])),
        float(row["bubble"]),
    )
