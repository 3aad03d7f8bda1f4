"""MATLAB matrices, without headings: a row for each period, the price, then each participant."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from market.data.importing.cells import (
    MAX_COLUMNS,
    IsHeading,
    Sheet,
    check_size,
    check_total_size,
    column_of,
)
from market.data.importing.headings import ALIASES, plain
from market.data.importing.options import Warn
from market.errors import InputError
from market.text import some_of

Matrix = NDArray[Any]
FEWEST_PERIODS = 3


def read(path: Path, data: bytes, is_heading: IsHeading, warn: Warn) -> list[Sheet]:
    """It runs in the `ReaderProcess`, since a damaged file can crash scipy."""
    from scipy.io import loadmat

    try:
        variables = loadmat(io.BytesIO(data), simplify_cells=True)
    except NotImplementedError as error:
        raise ValueError("it is in format 7.3") from error
    arrays = {}
    for key, value in variables.items():
        for name, array in _arrays(key, value):
            arrays[name] = array
            if len(arrays) > MAX_COLUMNS:
                raise InputError(f"{path} is over the limit of {MAX_COLUMNS:,} arrays. Split it.")
    markets, used = _named_markets(path, arrays)
    if not markets:
        markets = {
            name: array
            for name, array in arrays.items()
            if array.ndim == 2 and _role(name) != "forecast"
        }
        markets = markets or {
            name: array[:, None] for name, array in arrays.items() if array.ndim == 1
        }
        markets = {name: array for name, array in markets.items() if len(array) >= FEWEST_PERIODS}
        used = set(markets)
        if markets:
            shapes = [
                f"{name} ({len(array)} periods, {array.shape[1]} columns)"
                for name, array in markets.items()
            ]
            warn(
                f"{path} has no headings. Each matrix is read as a market, with the price and "
                f"then a column for each participant: {some_of(shapes)}. If that is wrong, use "
                "--column price=N and --column forecast=N,N."
            )
    if markets and (skipped := [name for name in arrays if name not in used]):
        warn(f"{path}: {some_of(skipped)} hold no market, and are left out.")
    check_total_size(path, sum(matrix.size for matrix in markets.values()))
    return [_sheet(path, name, matrix) for name, matrix in markets.items()]


def _arrays(name: str, value: Any) -> Iterator[tuple[str, Matrix]]:
    """The arrays of numbers in a variable, by the names that MATLAB would give them."""
    if isinstance(value, dict):
        for key, field in value.items():
            yield from _arrays(f"{name}.{key}", field)
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        for number, cell in enumerate(value, 1):
            yield from _arrays(f"{name}{{{number}}}", cell)
    elif (
        isinstance(value, np.ndarray)
        and value.dtype.kind in "fiu"
        and value.size
        and not name.startswith("__")
    ):
        if value.ndim > 2:
            for page in range(value.shape[-1]):
                yield from _arrays(f"{name}(:,:,{page + 1})", value[..., page])
        else:
            yield name, value


def _role(name: str) -> str | None:
    return next(
        (
            role
            for role in ("price", "forecast")
            if plain(name.rpartition(".")[2]) in ALIASES[role].split()
        ),
        None,
    )


def _named_markets(path: Path, arrays: dict[str, Matrix]) -> tuple[dict[str, Matrix], set[str]]:
    """From variables called `price`, each with any `forecasts` beside it.

    A matrix of prices has a market a column.
    """
    markets: dict[str, Matrix] = {}
    used = set()
    for name, prices in arrays.items():
        if _role(name) != "price":
            continue
        used.add(name)
        if prices.ndim == 2:
            check_size(f"{path}, matrix {name}", *prices.shape)
            markets |= {f"{name}(:,{at})": column[:, None] for at, column in enumerate(prices.T, 1)}
            continue
        owner = name.rpartition(".")[0]
        beside = [
            other
            for other in arrays
            if other.rpartition(".")[0] == owner and _role(other) == "forecast"
        ]
        if len(beside) > 1 or any(len(arrays[other]) != len(prices) for other in beside):
            raise InputError(
                f"{path}: {name} needs one matrix of forecasts beside it, with a row for each of "
                "its periods."
            )
        used.update(beside)
        markets[owner or path.stem] = np.column_stack(
            [prices, *(arrays[other] for other in beside)]
        )
    return markets, used


def _sheet(path: Path, name: str, matrix: Matrix) -> Sheet:
    """Columns are headed by their numbers. A first one that only counts the rows is the period."""
    where = f"{path}, matrix {name}"
    check_size(where, *matrix.shape)
    rows = np.arange(1, len(matrix) + 1)
    counts_rows = matrix.shape[1] > 1 and any(
        np.array_equal(matrix[:, 0], rows - start) for start in (0, 1)
    )
    first = 2 if counts_rows else 1
    headings = ["period", *map(str, range(first, matrix.shape[1] + 1))]
    columns = [column_of(rows), *map(column_of, matrix.T[first - 1 :])]
    return Sheet(where, name, headings, columns, rows, roles={"price": str(first)})
