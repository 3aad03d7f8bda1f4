"""The capability index of B.3, from a user's table of benchmark scores."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from market.data.importing.cells import Column, as_text
from market.data.importing.numbers import parse_columns
from market.data.importing.sheets import read_one_sheet
from market.errors import InputError
from market.numbers import Decimal
from market.text import name_key

NAME_HEADINGS = ("model", "models", "modelname", "name", "llm")
SUMMARIES = ("total", "totals", "sum", "mean", "average", "avg", "median", "overall")


def _is_heading(cells: Sequence[object]) -> bool:
    return any(name_key(str(cell)) in NAME_HEADINGS for cell in cells)


def capability_index(path: Path, decimal: Decimal | None = None) -> dict[str, float]:
    """By `name_key`: the mean of a model's scores, each scaled from 0 to 1 over the file."""
    sheet = read_one_sheet(path, _is_heading, "a column called model")
    names = next(at for at, heading in enumerate(sheet.headings) if _is_heading([heading]))
    tests = [
        at
        for at, column in enumerate(sheet.columns)
        if at != names and sheet.headings[at] and _has_digits(column)
    ]
    if not tests or sheet.rows.size < 2:
        raise InputError(
            f"{path} needs at least two models, and a column of scores for each benchmark."
        )
    for at in tests:
        _check_percent_signs(sheet.columns[at], f"{path}: '{sheet.headings[at]}'")
    plain = [
        Column(each.codes, [_without_percent(value) for value in each.values])
        for each in sheet.columns
    ]
    scores = np.array(parse_columns(replace(sheet, columns=plain), tests, decimal))
    for at, own in zip(tests, scores, strict=True):
        if np.isnan(own).any():
            raise sheet.error(
                int(np.isnan(own).argmax()),
                f"there is no score under '{sheet.headings[at]}'. Add one.",
            )
        if own.min() == own.max():
            raise InputError(
                f"{path}: all models have one score under '{sheet.headings[at]}'. Remove that "
                "column."
            )
    scaled = (scores - scores.min(axis=1, keepdims=True)) / np.ptp(scores, axis=1, keepdims=True)
    index: dict[str, float] = {}
    for row, value in enumerate(scaled.mean(axis=0)):
        if not (name := name_key(as_text(sheet.columns[names].at(row)))) or name in index:
            raise sheet.error(
                row, "its model has no name, or is listed twice. Give each model one row."
            )
        if name in SUMMARIES:
            raise sheet.error(
                row, "it sums up the models, and would stretch their scale. Remove it."
            )
        index[name] = float(value)
    return index


def _has_digits(column: Column) -> bool:
    """A column of words alone, such as the provider, is no benchmark."""
    return any(re.search(r"\d", as_text(value)) for value in column.values)


def _without_percent(value: object) -> object:
    return re.sub(r"\s*%$", "", value) if isinstance(value, str) else value


def _check_percent_signs(column: Column, where: str) -> None:
    if len({str(value).endswith("%") for value in column.values if value != ""}) > 1:
        raise InputError(f"{where} has percentages and plain numbers. Write them all one way.")
