"""Runs as CSV: one row for each forecast."""

import csv
import math
from collections.abc import Iterable, Iterator
from functools import cache
from typing import IO, Any

from market.economy import Economy
from market.record.far_prefix import with_far_in_front
from market.record.marks import with_mark_in_front
from market.record.spans import Occupant
from market.record.state import RunState
from market.record.treatment import design_of, draws, first_counted, variant
from market.text import spreadsheet_safe

FORMAT_1_COLUMNS = (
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
ECONOMY_COLUMNS = ("economy", "horizon", "slope", "fundamental", "price_noise")
SCOPE_COLUMNS = ("cap", "planned_periods", "first_counted")
"""What the measures need besides the numbers, so that an export gives what its runs give."""
COLUMNS = (
    *(*FORMAT_1_COLUMNS, "settings", "variant", "draws", "interest", "dividend"),
    *("label", *ECONOMY_COLUMNS, "news", "seed", "repeat", "mark"),
    *SCOPE_COLUMNS,
)

Row = tuple[str | float | None, ...]


def rows(state: RunState) -> Iterator[Row]:
    """A row holds the forecast of its period, with the model and the settings that made it."""
    blank: dict[str, Any] = dict.fromkeys(COLUMNS, "")
    blank |= dict.fromkeys(("seat", "forecast", "earnings"))
    design = design_of(state)
    of_the_run: dict[str, Any] = {"run": state.id, "group": state.group, "variant": variant(state)}
    of_the_run |= {"draws": draws(state)}
    of_the_run |= {"planned_periods": state.settings.periods, "first_counted": first_counted(state)}
    caps = state.caps
    seeds = {key: design[key] for key in ("seed", "repeat")}
    in_words = cache(Occupant.in_words)
    for index, economy in enumerate(state.settings.course[: state.period + 1]):
        period = index + 1
        shared = blank | of_the_run | seeds | _terms(economy, state.fundamental_known)
        shared |= {"period": period, "price": _known(state.prices, index)}
        shared["cap"] = caps[min(index, len(caps) - 1)] if caps else None
        news = [event for event in state.settings.events if event.period == period]
        if not state.seats and index < len(state.prices):
            yield tuple(shared.values())
        for number, seat in state.seats.items():
            if index < len(seat.forecasts):
                answer = seat.answer_for(period)
                own: dict[str, Any] = {
                    "seat": number,
                    "model": answer.model.removeprefix("data:"),
                    "forecast": _known(seat.forecasts, index),
                    "earnings": _known(seat.earnings, index),
                    "justification": with_mark_in_front(
                        answer.mark, with_far_in_front(answer.far, answer.justification)
                    ),
                    "mark": answer.mark or "",
                    "settings": in_words(answer.occupant),
                    "label": answer.occupant.label,
                    "news": " ".join(event.news for event in news if event.reaches(number)),
                }
                yield tuple((shared | own).values())


def _terms(economy: Economy, fundamental_known: bool) -> dict[str, Any]:
    derived = {"slope": economy.slope, "fundamental": economy.fundamental}
    terms = {"interest": None, "dividend": None} | derived | economy.terms
    if not fundamental_known:  # what was only assumed must not be read back as stated
        terms |= dict.fromkeys(("fundamental", "interest", "dividend"))
        if economy.name == "asset":
            terms["slope"] = None
    return terms


def _known(values: list[float], index: int) -> float | None:
    return values[index] if index < len(values) and not math.isnan(values[index]) else None


def write_csv(states: Iterable[RunState], out: IO[str]) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(COLUMNS)
    for state in states:
        writer.writerows(
            [spreadsheet_safe(cell) if isinstance(cell, str) else cell for cell in row]
            for row in rows(state)
        )
