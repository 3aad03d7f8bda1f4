"""Reads MATLAB files, whose matrices have no headings.

A market is a matrix with a row for each period. Its first column is the price, and each other
column is a participant's forecasts.
"""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from market.data.importing.headings import ALIASES, heading_key
from market.data.importing.limits import MAX_COLUMNS, check_size, check_total_cells
from market.data.importing.options import Warn
from market.data.importing.sheet import IsHeading, Sheet, encode_column
from market.errors import InputError
from market.text import some_of

# An array with fewer rows is not taken for a market, unless it is called a price.
MIN_PERIODS = 3

Array = NDArray[Any]


def read(path: Path, data: bytes, is_heading: IsHeading, warn: Warn) -> list[Sheet]:
    """Return a sheet for each market in the file.

    This runs in the `ReaderProcess`, since a damaged file can crash scipy.
    """
    arrays = _load_arrays(path, data)
    markets, used_names = _markets_by_name(path, arrays)
    if not markets:
        markets = _markets_by_shape(arrays)
        used_names = set(markets)
        if markets:
            warn(_guess_warning(path, markets))
    unused_names = [name for name in arrays if name not in used_names]
    if markets and unused_names:
        warn(f"{path}: {some_of(unused_names)} hold no market, and are left out.")
    check_total_cells(path, sum(matrix.size for matrix in markets.values()))
    return [_sheet_of(path, name, matrix) for name, matrix in markets.items()]


def _load_arrays(path: Path, data: bytes) -> dict[str, Array]:
    """Return every vector and matrix of numbers in the file, by name."""
    from scipy.io import loadmat

    try:
        variables = loadmat(io.BytesIO(data), simplify_cells=True)
    except NotImplementedError as error:
        raise ValueError("it is in format 7.3") from error
    arrays = {}
    for variable_name, value in variables.items():
        for name, array in _arrays_in(variable_name, value):
            arrays[name] = array
            if len(arrays) > MAX_COLUMNS:
                raise InputError(f"{path} is over the limit of {MAX_COLUMNS:,} arrays. Split it.")
    return arrays


def _arrays_in(name: str, value: Any) -> Iterator[tuple[str, Array]]:
    """Yield the vectors and matrices within a variable, each named as MATLAB would write it.

    That is `data.a` in a struct, `data{1}` in a cell array, and `data(:,:,1)` in a 3-D array.
    """
    is_array = isinstance(value, np.ndarray)
    if isinstance(value, dict):
        for field_name, field in value.items():
            yield from _arrays_in(f"{name}.{field_name}", field)
    elif isinstance(value, list) or (is_array and value.dtype == object):
        for number, cell in enumerate(value, 1):
            yield from _arrays_in(f"{name}{{{number}}}", cell)
    elif is_array and value.dtype.kind in "fiu":  # floats, and signed or unsigned integers
        if not value.size or name.startswith("__"):  # scipy's own entries have such names
            return
        if value.ndim <= 2:
            yield name, value
            return
        for page in range(value.shape[-1]):
            yield from _arrays_in(f"{name}(:,:,{page + 1})", value[..., page])


def _markets_by_name(path: Path, arrays: dict[str, Array]) -> tuple[dict[str, Array], set[str]]:
    """Return the markets of the variables that are called a price, and the names of those used.

    A vector of prices is one market, with any `forecasts` in the same struct. A matrix of prices
    has a market in each column.
    """
    markets = {}
    used_names = set()
    for name, prices in arrays.items():
        if not _is_called("price", name):
            continue
        used_names.add(name)
        if prices.ndim == 2:
            check_size(f"{path}, matrix {name}", *prices.shape)
            for number, column in enumerate(prices.T, 1):
                markets[f"{name}(:,{number})"] = column[:, None]
            continue

        struct = _struct_of(name)
        forecasts = []
        for other_name, array in arrays.items():
            if _struct_of(other_name) == struct and _is_called("forecast", other_name):
                forecasts.append(array)
                used_names.add(other_name)
        if len(forecasts) > 1 or any(len(array) != len(prices) for array in forecasts):
            raise InputError(
                f"{path}: {name} needs one matrix of forecasts beside it, with a row for each of "
                "its periods."
            )
        markets[struct or path.stem] = np.column_stack([prices, *forecasts])
    return markets, used_names


def _markets_by_shape(arrays: dict[str, Array]) -> dict[str, Array]:
    """Return each matrix as a market. If there is none, return each vector as a market's prices."""
    matrices = {}
    vectors = {}
    for name, array in arrays.items():
        if array.ndim == 2 and not _is_called("forecast", name):
            matrices[name] = array
        elif array.ndim == 1:
            vectors[name] = array[:, None]
    candidates = matrices or vectors
    return {name: array for name, array in candidates.items() if len(array) >= MIN_PERIODS}


def _guess_warning(path: Path, markets: dict[str, Array]) -> str:
    shapes = []
    for name, matrix in markets.items():
        shapes.append(f"{name} ({len(matrix)} periods, {matrix.shape[1]} columns)")
    return (
        f"{path} has no headings. Each matrix is read as a market, with the price and then a "
        f"column for each participant: {some_of(shapes)}. If that is wrong, use --column price=N "
        "and --column forecast=N,N."
    )


def _is_called(role: str, name: str) -> bool:
    field_name = name.rpartition(".")[2]
    return heading_key(field_name) in ALIASES[role]


def _struct_of(name: str) -> str:
    """Return `data` for `data.price`, and "" for a variable that is in no struct."""
    return name.rpartition(".")[0]


def _sheet_of(path: Path, name: str, matrix: Array) -> Sheet:
    """Return the matrix as a sheet: a period column, then columns headed by their numbers."""
    where = f"{path}, matrix {name}"
    check_size(where, *matrix.shape)
    row_count, column_count = matrix.shape
    periods = np.arange(1, row_count + 1)

    # A first column that only counts the rows, from 0 or 1, is the period and not the price.
    first_column = matrix[:, 0]
    counts_rows = np.array_equal(first_column, periods) or np.array_equal(first_column, periods - 1)
    price_number = 2 if counts_rows and column_count > 1 else 1

    headings = ["period"]
    columns = [encode_column(periods)]
    for number in range(price_number, column_count + 1):
        headings.append(str(number))
        columns.append(encode_column(matrix[:, number - 1]))
    return Sheet(where, name, headings, columns, periods, roles={"price": str(price_number)})
