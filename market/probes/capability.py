"""Computes the capability index of the paper's B.3 from a user's table of benchmark scores."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from market.data.importing.file_reading import read_one_sheet
from market.data.importing.numbers import parse_columns
from market.data.importing.sheet import Column, Sheet, as_text
from market.errors import InputError
from market.numbers import Decimal
from market.text import name_key

MODEL_HEADINGS = ("model", "models", "modelname", "name", "llm")
SUMMARY_ROW_NAMES = ("total", "totals", "sum", "mean", "average", "avg", "median", "overall")


def capability_index(path: Path, decimal: Decimal | None = None) -> dict[str, float]:
    """Return the capability index of each model in a file, under the `name_key` of its name.

    A model's index is the mean, over the benchmarks, of (score - min) / (max - min), where min and
    max are taken over the models in the file. So it lies between 0 and 1.
    """
    sheet = read_one_sheet(path, _is_heading_row, "a column called model")
    is_model_column = [_is_model_heading(heading) for heading in sheet.headings]
    model_position = is_model_column.index(True)

    # There is one row of `scores` for each benchmark, and one column for each model.
    scores = _read_scores(sheet, model_position, path, decimal)
    scaled = (scores - scores.min(axis=1, keepdims=True)) / np.ptp(scores, axis=1, keepdims=True)

    index_by_model: dict[str, float] = {}
    for row, model_index in enumerate(scaled.mean(axis=0)):
        name = name_key(as_text(sheet.columns[model_position].at(row)))
        if not name or name in index_by_model:
            raise sheet.error(
                row, "its model has no name, or is listed twice. Give each model one row."
            )
        if name in SUMMARY_ROW_NAMES:
            raise sheet.error(
                row, "it sums up the other rows, and would be scaled as a model. Remove it."
            )
        index_by_model[name] = float(model_index)
    return index_by_model


def _read_scores(
    sheet: Sheet, model_position: int, path: Path, decimal: Decimal | None
) -> NDArray[np.float64]:
    """Return each benchmark's scores as a row, after checking that they can be scaled."""
    # A column with no digits, such as the provider's name, is no benchmark.
    benchmark_positions = []
    for position, column in enumerate(sheet.columns):
        if position != model_position and sheet.headings[position] and _has_digits(column):
            benchmark_positions.append(position)
    if not benchmark_positions or sheet.rows.size < 2:
        raise InputError(
            f"{path} needs at least two models, and a column of scores for each benchmark."
        )

    # Scaling removes a column's unit, so percent signs can be dropped if the whole column has them.
    for position in benchmark_positions:
        _check_percent_signs(sheet.columns[position], f"{path}: '{sheet.headings[position]}'")
    plain_columns = [_without_percent_signs(column) for column in sheet.columns]
    plain_sheet = replace(sheet, columns=plain_columns)
    scores = np.array(parse_columns(plain_sheet, benchmark_positions, decimal))

    for position, benchmark_scores in zip(benchmark_positions, scores, strict=True):
        heading = sheet.headings[position]
        is_blank = np.isnan(benchmark_scores)
        if is_blank.any():
            first_blank_row = int(is_blank.argmax())
            raise sheet.error(first_blank_row, f"there is no score under '{heading}'. Add one.")
        if benchmark_scores.min() == benchmark_scores.max():
            raise InputError(
                f"{path}: all models have one score under '{heading}', so it cannot rank them. "
                "Remove that column."
            )
    return scores


def _is_model_heading(cell: object) -> bool:
    return name_key(str(cell)) in MODEL_HEADINGS


def _is_heading_row(cells: Sequence[object]) -> bool:
    return any(_is_model_heading(cell) for cell in cells)


def _has_digits(column: Column) -> bool:
    return any(re.search(r"\d", as_text(value)) for value in column.values)


def _check_percent_signs(column: Column, where: str) -> None:
    """Raise if a column mixes forms such as 50% and 0.4, which would be on different scales."""
    is_percentage = [str(value).endswith("%") for value in column.values if value != ""]
    if any(is_percentage) and not all(is_percentage):
        raise InputError(f"{where} has percentages and plain numbers. Write them all one way.")


def _without_percent_signs(column: Column) -> Column:
    values: list[object] = []
    for value in column.values:
        if isinstance(value, str):
            value = re.sub(r"\s*%$", "", value)
        values.append(value)
    return Column(column.codes, values)
