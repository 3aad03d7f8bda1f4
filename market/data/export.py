"""Exports runs as CSV, with one row for each forecast."""

import csv
import math
from collections.abc import Iterable, Iterator
from functools import cache
from typing import IO, Any

from market.economy import Economy
from market.games.forecasting.economy import ForecastEconomy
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


def write_csv(states: Iterable[RunState], out: IO[str]) -> None:
    """Write the runs as one table, with text that no spreadsheet will take for a formula."""
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(COLUMNS)
    for state in states:
        for row in rows(state):
            cells = [spreadsheet_safe(cell) if isinstance(cell, str) else cell for cell in row]
            writer.writerow(cells)


def rows(state: RunState) -> Iterator[Row]:
    """Yield a row for each period and seat, with its cells in the order of `COLUMNS`.

    A row holds the forecast *of* its period, with the model and the settings that made it. A run
    that has prices but no seats gets one row for each period.
    """
    run_cells = _run_cells(state)
    caps = state.caps
    # Most rows repeat a few occupants, so each one's settings are put into words only once.
    settings_in_words = cache(Occupant.in_words)

    for index, economy in enumerate(state.settings.course[: state.period + 1]):
        period = index + 1
        period_cells = run_cells | _economy_cells(economy, state.fundamental_known)
        period_cells["period"] = period
        period_cells["price"] = _number_or_none(state.prices, index)
        period_cells["cap"] = caps[min(index, len(caps) - 1)] if caps else None
        events = [event for event in state.settings.events if event.period == period]

        if not state.seats and index < len(state.prices):
            yield tuple(period_cells.values())
        for number, seat in state.seats.items():
            if index >= len(seat.forecasts):
                continue
            answer = seat.answer_for(period)
            justification = with_far_in_front(answer.far, answer.justification)
            seat_cells: dict[str, Any] = {
                "seat": number,
                "model": answer.model.removeprefix("data:"),
                "forecast": _number_or_none(seat.forecasts, index),
                "earnings": _number_or_none(seat.earnings, index),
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
            yield tuple((period_cells | seat_cells).values())


def _run_cells(state: RunState) -> dict[str, Any]:
    """Return a row in which only the cells that hold for the whole run are filled in."""
    # Starting from every column fixes the order: updating a key does not move it.
    cells: dict[str, Any] = dict.fromkeys(COLUMNS, "")
    design = design_of(state)
    cells.update(
        seat=None,
        forecast=None,
        fill_in=None,
        signal=None,
        tool_calls=None,
        earnings=None,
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


def _economy_cells(economy: Economy, fundamental_known: bool) -> dict[str, Any]:
    cells: dict[str, Any] = {
        "interest": None,
        "dividend": None,
        "slope": economy.slope if isinstance(economy, ForecastEconomy) else None,
        "fundamental": economy.fundamental,
    }
    cells.update(economy.terms)
    if not fundamental_known:
        # These values were only assumed. If they were written, an import would take them as fact.
        cells.update(fundamental=None, interest=None, dividend=None)
        if economy.name == "asset":  # its slope follows from the interest
            cells["slope"] = None
    return cells


def _number_or_none(values: list[float], index: int) -> float | None:
    if index >= len(values) or math.isnan(values[index]):
        return None
    return values[index]
