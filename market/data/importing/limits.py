"""Limits on the size of an imported file, so that no file can use up the memory."""

from market.errors import InputError

MAX_BYTES = 200_000_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 25_000_000  # at eight bytes a number, this is MAX_BYTES too
MAX_RUNS = 100_000


def check_size(where: object, rows: int, columns: int) -> None:
    """Refuse a sheet that has too many rows, columns or cells."""
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{where} is over the limit of {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns or "
            f"{MAX_CELLS:,} cells. Split it."
        )


def check_total_cells(where: object, cells: int) -> None:
    """Refuse a file whose sheets together have too many cells."""
    if cells > MAX_CELLS:
        raise InputError(f"{where} is over the limit of {MAX_CELLS:,} cells. Split it.")


def check_unpacked_size(where: object, size: int) -> None:
    """Refuse a compressed file that would unpack to too many bytes."""
    if size > MAX_BYTES:
        raise InputError(
            f"{where}, unpacked, is over the limit of {MAX_BYTES / 1e6:g} MB. Split it."
        )
