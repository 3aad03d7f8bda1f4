"""Exports runs as CSV, with one row for each period and seat."""

import csv
import math
import pickle
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from operator import itemgetter
from typing import IO, Any, NamedTuple

from market.data import trading_export
from market.data.columns import ORDER_COLUMNS
from market.economy import GameName
from market.games.forecasting.economy import as_forecasting
from market.record.far_prefix import with_far_in_front
from market.record.marks import with_mark_in_front
from market.record.spans import Occupant
from market.record.state import RunState
from market.record.treatment import design_of, draws, first_counted, variant
from market.text import spreadsheet_safe

# Every release has written these, so the importer recognises an export by them.
CORE_COLUMNS = (
    "run",
    "group",
    "period",
    "seat",
    "model",
    "forecast",
    "price",
    "earnings",
    "justification",
)
# The measures depend on these too. With them, analysing an export gives what its runs give.
SCOPE_COLUMNS = ("cap", "planned_periods", "first_counted")
COLUMNS = (
    *CORE_COLUMNS,
    "settings",
    "variant",
    "draws",
    "interest",
    "dividend",
    "label",
    "economy",
    "horizon",
    "slope",
    "fundamental",
    "price_noise",
    "news",
    "seed",
    "repeat",
    "mark",
    *SCOPE_COLUMNS,
    "fill_in",
    "tool_calls",
    "message",
    "notes",
    "signal",
)

Row = tuple[str | float | None, ...]

# A larger export is gathered in a temporary file.
MAX_BYTES_IN_MEMORY = 50_000_000


class GameExport(NamedTuple):
    """How a game fills in an export."""

    columns: tuple[str, ...]
    """What it adds to `COLUMNS`."""
    period_cells: Callable[[RunState, int], dict[str, Any]]
    seat_cells: Callable[[RunState, int, int], dict[str, Any]]
    """It is given the period, and then the seat's number."""


def _forecasting_period_cells(state: RunState, period: int) -> dict[str, Any]:
    economy = as_forecasting(state.settings.economy_in(period))
    cells = {"slope": economy.slope, "fundamental": economy.fundamental} | economy.terms
    if not state.fundamental_known:
        # These values were only assumed. If they were written, an import would take them as fact.
        cells.update(fundamental=None, interest=None, dividend=None)
        if economy.name == "asset":  # its slope follows from the interest
            cells["slope"] = None
    return cells


def _forecasting_seat_cells(state: RunState, period: int, number: int) -> dict[str, Any]:
    return {"earnings": _number_or_none(state.seats[number].earnings, period - 1)}


GAME_EXPORTS: dict[GameName, GameExport] = {
    "forecasting": GameExport((), _forecasting_period_cells, _forecasting_seat_cells),
    "trading": GameExport(
        trading_export.COLUMNS, trading_export.period_cells, trading_export.seat_cells
    ),
}


def columns_for(games: Collection[GameName]) -> tuple[str, ...]:
    """Return the columns of an export that holds runs of these games."""
    added: list[str] = []
    for game, game_export in GAME_EXPORTS.items():
        if game in games:
            added += game_export.columns
    return (*COLUMNS, "game", *added) if added else COLUMNS


ALL_COLUMNS = columns_for(GAME_EXPORTS)
"""Every export's columns are the first so many of these."""


def write_csv(states: Iterable[RunState], out: IO[str]) -> None:
    """Write the runs as one table, whose columns depend on the games among them."""
    games = set()
    run_count = 0
    # The headings are known only after the last run, so the rows are set aside until then.
    with tempfile.SpooledTemporaryFile(MAX_BYTES_IN_MEMORY) as waiting:
        for state in states:
            games.add(state.settings.game)
            run_count += 1
            pickle.dump(list(rows(state, ALL_COLUMNS)), waiting)
        waiting.seek(0)
        columns = columns_for(games)
        write_rows([columns], out)
        for _ in range(run_count):
            write_rows((row[: len(columns)] for row in pickle.load(waiting)), out)


def write_orders_csv(states: Iterable[RunState], out: IO[str], warn: Callable[[str], None]) -> None:
    """Write a row for each order. Raises `InputError` if no run is of a game with orders."""
    write_rows([tuple(ORDER_COLUMNS)], out)
    games = []
    for state in states:
        games.append(state.settings.game)
        write_rows(trading_export.order_rows(state), out)
    left_out = trading_export.runs_without_orders(games)
    if left_out:
        warn(left_out)


def write_rows(table_rows: Iterable[Row], out: IO[str]) -> None:
    """Write rows as CSV, with text that no spreadsheet will take for a formula."""
    writer = csv.writer(out, lineterminator="\n")
    for row in table_rows:
        writer.writerow(spreadsheet_safe(cell) if isinstance(cell, str) else cell for cell in row)


def rows(state: RunState, columns: Sequence[str] = ()) -> Iterator[Row]:
    """Yield a row for each period and seat, with these `columns`, or else those of its game.

    A row holds the forecast *of* its period, with the model and the settings that made it. A run
    that has prices but no seats gets one row for each period.
    """
    game = GAME_EXPORTS[state.settings.game]
    cells_in_order = itemgetter(*(columns or columns_for([state.settings.game])))
    run_cells = _run_cells(state)
    caps = state.caps
    # Most rows repeat a few occupants, so each one's settings are put into words only once.
    settings_in_words = cache(Occupant.in_words)

    for index in range(state.period + 1):
        period = index + 1
        period_cells = run_cells | game.period_cells(state, period)
        period_cells["period"] = period
        period_cells["price"] = _number_or_none(state.prices, index)
        period_cells["cap"] = caps[min(index, len(caps) - 1)] if caps else None
        events = [event for event in state.settings.events if event.period == period]

        if not state.seats and index < len(state.prices):
            yield cells_in_order(period_cells)
        for number, seat in state.seats.items():
            if index >= len(seat.forecasts):
                continue
            answer = seat.answer_for(period)
            justification = with_far_in_front(answer.far, answer.justification)
            seat_cells: dict[str, Any] = {
                "seat": number,
                "model": answer.model.removeprefix("data:"),
                "forecast": _number_or_none(seat.forecasts, index),
                "justification": with_mark_in_front(answer.mark, justification),
                "signal": seat.signal_for(period),
                "mark": answer.mark or "",
                "settings": settings_in_words(answer.occupant),
                "label": answer.occupant.label,
                "news": " ".join(event.news for event in events if event.reaches(number)),
            }
            # An opening answer with two forecasts has its texts on the second, and so only once.
            said = state.talk.said(period - seat.horizon + 1, number)
            seat_cells.update(message=said.message, notes=said.notes)
            tool_uses = state.tool_uses(number, period - seat.horizon + 1)
            seat_cells["tool_calls"] = None if tool_uses is None else len(tool_uses)
            if answer.mark == "filled":
                # It has a column of its own, so that no analysis takes it for the person's.
                seat_cells.update(fill_in=seat_cells["forecast"], forecast=None)
            yield cells_in_order(period_cells | seat_cells | game.seat_cells(state, period, number))


def _run_cells(state: RunState) -> dict[str, Any]:
    """Return a row in which only the cells that hold for the whole run are filled in."""
    cells: dict[str, Any] = dict.fromkeys(ALL_COLUMNS) | dict.fromkeys(COLUMNS, "")
    design = design_of(state)
    cells.update(
        seat=None,
        forecast=None,
        fill_in=None,
        signal=None,
        tool_calls=None,
        earnings=None,
        interest=None,
        dividend=None,
        game=state.settings.game,
        run=state.id,
        group=state.group,
        variant=variant(state),
        draws=draws(state),
        planned_periods=state.settings.periods,
        first_counted=first_counted(state),
        seed=design["seed"],
        repeat=design["repeat"],
    )
    return cells


def _number_or_none(values: list[float], index: int) -> float | None:
    if index >= len(values) or math.isnan(values[index]):
        return None
    return values[index]
